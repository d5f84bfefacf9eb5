cases: [{id: greets, check: text, run: {command: [echo, hello]}, equals: hello}]
