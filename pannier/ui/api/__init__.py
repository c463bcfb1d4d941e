"""The API in the page: its keys, its requests and their approvals."""
