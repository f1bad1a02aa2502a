"""The registry of weight methods, one per file. Its keys are the values of the `weights` option."""

from eigenlens.stats.weights.methods import absolute, communality, critic, entropy, equal, first, oecd, signed

WEIGHT_METHODS = {
    "absolute": absolute.METHOD,
    "signed": signed.METHOD,
    "communality": communality.METHOD,
    "first": first.METHOD,
    "oecd": oecd.METHOD,
    "entropy": entropy.METHOD,
    "critic": critic.METHOD,
    "equal": equal.METHOD,
}
