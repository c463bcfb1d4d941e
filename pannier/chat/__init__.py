"""The way through: message, saved, prompt built, model, tool calls, reply, saved."""
