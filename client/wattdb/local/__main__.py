from wattdb.local.supervisor import run_detached

run_detached()
