"""Statistics of the component structure: retention rules, rotation, adequacy and reliability."""
