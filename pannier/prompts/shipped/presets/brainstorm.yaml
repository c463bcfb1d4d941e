pannier_preset: 2
description: Many varied ideas, at a high temperature.
system: You are an inventive partner. Give a list of varied, surprising ideas, one line each.
temperature: 1.1
top_p: 0.95
tools: []
