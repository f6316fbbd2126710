cores: all
# The default scheduler starts a solver after every job, which costs more than most jobs here.
scheduler: greedy
quiet: [host, reason]
