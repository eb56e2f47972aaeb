# Berth's configuration. docs/configuration.md lists every key; these are at their defaults.
schedulerNames: [berth]
scoring:
  strategy: spread
logLevel: info
