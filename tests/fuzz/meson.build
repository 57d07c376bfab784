# test_fuzzers.py builds these in build-fuzz/, with clang and its instrumentation.
fuzz = declare_dependency(
  dependencies: report,
  link_args: '-fsanitize=fuzzer',
  link_with: static_library('fuzz', 'fuzz.c', dependencies: report, build_by_default: false))

fuzzers = []
foreach name, needs : {
  'agent': [agent],
  'board': [board],
  'budget': [board],
  'card': [hca_host, declare_dependency(sources: '../hca/pair.c')],
  'cm': [transport],
  'controller': [hca_compiler],
  'doctor': [doctor],
  'firmware': [base, declare_dependency(sources: '../../examples/firmware-agent/lr_agent.c')],
  'flit_lines': [cxl, declare_dependency(sources: [
    '../../src/cli/cxl_decode.c', '../../src/cli/flit_file.c', '../../src/cli/options.c',
    '../../src/cli/output.c'])],
  'flits': [cxl],
  'frame': [wire],
  'mesh_report': [mesh],
  'peer': [bench, bus, declare_dependency(link_args: '-Wl,--wrap=connect,--wrap=child_start')],
  'qemu': [hca_qemu],
  'replies': [bench],
  'script': [script],
  'settings': [bench],
  'transport': [transport, unit, declare_dependency(sources: '../transport/scripted.c')],
  'words': [board_driver, cxl, port],
}
  fuzzers += executable('fuzz_' + name, 'fuzz_' + name + '.c', dependencies: [fuzz, needs],
    build_by_default: false)
endforeach
alias_target('fuzzers', fuzzers)
