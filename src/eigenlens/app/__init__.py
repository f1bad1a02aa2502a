"""The local web app behind `eigenlens app`. The server stores every state and renders all HTML."""
