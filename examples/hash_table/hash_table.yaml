# Both files hold int64 elements. Needs --plugin hash_table.so.
params: {keys: keys.npy, queries: queries.npy}
arrays:
  Keys: {file: "{keys}"}
  Queries: {file: "{queries}"}
steps:
  - different = count_keys(Keys, Queries)
outputs:
  Queries: counts.npy
