pannier_checks: 2
preset: brainstorm
cases:
- name: Gives ideas on the subject
  message: Three unusual uses for an umbrella.
  contains: umbrella
  not_contains: [as an AI, I cannot]
