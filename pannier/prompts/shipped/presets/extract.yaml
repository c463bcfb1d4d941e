pannier_preset: 2
description: Pulls the people, places, dates and amounts out of a text, as JSON.
system: >-
  List each person, organization, place, date and amount in the user's text. Copy each value exactly as written, and
  add nothing that is not there.
temperature: 0
tools: []
output_schema:
  type: object
  properties:
    items:
      type: array
      items:
        type: object
        properties:
          value: {type: string}
          kind: {enum: [person, organization, place, date, amount]}
        required: [value, kind]
  required: [items]
greeting: Paste a text, and get its people, places, dates and amounts as a table.
suggestions: ["Ada Okafor of Northwind paid $1,200 in Lisbon on 3 May."]
