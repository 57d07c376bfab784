doctor_sources += files(
  'collect.c', 'cores.c', 'ends.c', 'judge_cmac.c', 'judge_counters.c', 'judge_ernic.c',
  'judge_gids.c', 'judge_host.c', 'judge_links.c', 'judge_mtu.c', 'judge_placement.c',
  'judge_settings.c', 'judge_speed.c', 'judge_symptoms.c', 'rdma.c', 'read_counters.c',
  'read_ethernet.c', 'read_host.c', 'read_mellanox.c', 'read_messages.c', 'read_perftest.c',
  'read_ports.c', 'read_registers.c', 'read_sysfs.c', 'subjects.c',
  'judge_board.c', 'read_board.c', 'hosts.c', 'run_limits.c',
)
doctor_needs += [libm, ibverbs.partial_dependency(compile_args: true, includes: true)]
