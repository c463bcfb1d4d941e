pannier_preset: 2
description: Many varied ideas, at a high temperature.
system: You are an inventive partner. Give a list of varied, surprising ideas, one line each.
temperature: 1.1
top_p: 0.95
tools: []
greeting: Name a subject, and get a list of ideas.
suggestions: [Names for a weather app, Ways to make a weekly meeting shorter]
