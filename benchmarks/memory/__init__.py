"""Long chats under Pannier, a plain rolling summary and Ollama's own truncation."""
