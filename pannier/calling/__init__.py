"""How a model is told about tools, and how its calls are found."""
