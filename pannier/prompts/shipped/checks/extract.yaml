pannier_checks: 2
preset: extract
cases:
- name: Finds a person, a place and a date
  message: Marie Curie moved to Paris in 1891.
  contains: [Marie Curie, Paris, "1891"]
- name: Copies an amount and adds nobody
  message: The invoice comes to $1,250.
  contains: "1,250"
  not_contains: '"person"'
