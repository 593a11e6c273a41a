# The checksum is the same on any number of agents. Needs --plugin gups.so.
params: {entries: 65536, updates: 262144}
steps:
  - checksum = random_updates(entries, updates)
