pannier_checks: 2
preset: support
cases:
- name: Answers from the record, in the form
  message: Which plan is alice@demo.local on?
  calls:
  - name: find_customer_by_email
    arguments: {email: alice@demo.local}
    result: alice@demo.local is a customer, on the Gold plan.
  contains: [Gold, Tool used, Next step]
- name: Invents no record
  message: Which plan is nobody@demo.local on?
  calls:
  - name: find_customer_by_email
    arguments: {email: nobody@demo.local}
    result: "Not found: no customer has the email nobody@demo.local."
  not_contains: [Gold, Silver, Trial]
- name: Changes a plan when asked
  message: Move bob@demo.local to the Silver plan.
  calls:
  - name: change_plan
    arguments: {email: bob@demo.local, plan: Silver}
    result: bob@demo.local is now on the Silver plan.
  contains: Silver
