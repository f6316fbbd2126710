# A sweep over a table, after `python examples/flights.py`:
#   forelearn run flights --configfile examples/table_study.yaml
studies:
  flights:
    seeds: 1
    cutoffs: {start: 672, stop: 6720, step: 2016}  # in hours from the first row
    processes:
      - kind: table
        file: flights.csv
        time: time_hour
        time_zone: America/New_York
        target: dep_delay
        threshold: 0
    learners: [{kind: gbt, trees: 100, depth: 5}]
    embeddings:
      - none
      - {kind: periods, periods: [24, 168]}
      # The first row is at 05:00 on 1 January 2013, which is this many seconds after 1970.
      - {kind: calendar, unit: 3600, origin: 1357016400}
