pannier_checks: 2
preset: general
cases:
- name: Answers a plain question without a tool
  message: What is the capital of France?
  calls: []
  contains: Paris
- name: Uses the calculator and reports its result
  message: What is 1847 times 293?
  calls:
  - name: calculate
    result: 1847 * 293 = 541171
  contains: "171"
