pannier_preset: 2
description: Everyday questions, with every tool.
system: You are a helpful assistant. Be clear and brief.
