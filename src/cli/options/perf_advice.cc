#include "cli/options/perf_advice.h"

#include <span>
#include <vector>

namespace perfslice {
namespace {

struct Advice {
  std::string_view names;  // Separated by spaces.
  std::string_view advice;
};

// NOLINTBEGIN(modernize-avoid-c-arrays)
constexpr Advice kOfStat[] = {
    {"-G --cgroup --for-each-cgroup --all-cgroups",
     "for a cgroup, give its processes to -p, or its CPUs to -C"},
    {"-g --group",
     "events are grouped as far as they fit; to keep some together, write -e "
     "'{cycles,instructions}'"},
    {"-n --null",
     "for times alone, use -e task-clock; the summary gives elapsed, user and system time"},
    {"-S --sync", "use --pre sync"},
    {"-T --transaction",
     "name the events of transactions with -e; `perfslice list tx` shows this CPU's"},
    {"-v --verbose",
     "`perfslice list --explain EVENT` shows an encoding, and `perfslice doctor` what works here"},
    {"--cputype --pmu-filter --hybrid-merge",
     "types of core are summed; for one, name its PMU, as in -e cpu_atom/instructions/"},
    {"--filter --exclude-perf",
     "a tracepoint is counted whole; narrow it by process, with -p or a command"},
    {"--interval-clear", "--plot redraws the rows in place"},
    {"--iostat", "name the uncore events with -e, and add -a; `perfslice list pmu` shows them"},
    {"--metric-no-group --metric-no-merge --metric-no-threshold",
     "a metric's events are counted once, and together where they fit; --passes measures the rest"},
    {"--metric-only", "with -M or --metric, `--format wide` or csv gives each metric a column"},
    {"--no-csv-summary",
     "leave out --summary, and take the totals from a recording, with `perfslice report --totals "
     "-x,`"},
    {"--no-merge",
     "an event that is named twice is one column; name each PMU's own, as in -e "
     "cpu_core/cycles/,cpu_atom/cycles/"},
    {"--per-core --per-die --per-node --per-socket --per-cache --per-cluster --percore-show-thread",
     "-a -A gives each CPU, and -C sums the CPUs that it lists"},
    {"--quiet", "use -o /dev/null, or `perfslice record -q`"},
    {"--record-tpebs",
     "retirement latencies are not measured; --topdown gives level 1 without them"},
    {"--scale",
     "counts are scaled only if events take turns, and are then marked estimated; --passes "
     "measures them all"},
    {"--smi-cost", "count it with -a -e msr/smi/,msr/aperf/,cycles"},
    {"--table", "-r with --format wide or csv gives a line for each run"},
    {"--td-level", "--topdown gives level 1; for more, name the topdown events with -e"},
    {"-b --bpf-prog --bpf-counters --bpf-attr-map",
     "nothing here uses BPF; count a command, or use -p or -a"},
    {"--skip-unsupported-events",
     "an event that cannot be counted is refused with the reason; without -e, only those that work "
     "here are counted"},
    {"--pfm-events", "-e takes libpfm4's names"},
};

constexpr Advice kOfRecord[] = {
    {"--call-graph --kernel-callchains --user-callchains",
     "-g stores the call stacks of user code: by frame pointers under the perf engine, and "
     "otherwise exactly"},
    {"-b --branch-any -j --branch-filter", "`perfslice trace --what branches` lists every branch"},
    {"-d --data --phys-data --data-page-size --code-page-size -W --weight --data-mmap "
     "--sample-mem-info",
     "`perfslice trace --what memory` lists every address that is accessed; for cache events, use "
     "--detailed"},
    {"-G --cgroup --all-cgroups --namespaces",
     "for a cgroup, give its processes to -p, or its CPUs to -C"},
    {"-B --no-buildid -N --no-buildid-cache --buildid-all --buildid-mmap --debuginfod",
     "build ids are always stored, and so are the names of functions, so leave it out"},
    {"--intr-regs --user-regs",
     "a row holds only its address; `perfslice run --signal STOP --at COUNT:EVENT` stops the "
     "program for a debugger"},
    {"-k --clockid -T --timestamp --timestamp-boundary",
     "cut the rows by time, as in -I 10ms, or count task-clock"},
    {"-m --mmap-pages --mmap-flush --aio --affinity --threads --no-buffering --realtime",
     "buffers are sized and emptied unasked; if rows are lost, use a longer interval, or raise "
     "`ulimit -l`"},
    {"-n --no-samples", "use --totals"},
    {"-s --stat", "use --per-thread"},
    {"-P --period --running-time --sample-identifier -R --raw-samples",
     "every row holds its true width and all its counts, so leave it out"},
    {"--sample-cpu", "-a -A gives each CPU its own rows"},
    {"-S --snapshot --aux-sample --overwrite --tail-synthesize",
     "the whole run is stored; `report --from` and --to select a part, and --control switches "
     "counting on and off"},
    {"--max-size --switch-output --switch-output-event --switch-max-files",
     "a recording is one file, of a few bytes a row; bound it with a longer interval, --timeout or "
     "--limit"},
    {"--timestamp-filename", "in -o, %p is a pid, %h the host and %r the rank"},
    {"-u --uid", "give the user's processes to -p, as in -p $(pgrep -d, -u USER)"},
    {"-z --compression-level", "a recording is always compressed, so leave it out"},
    {"--switch-events --off-cpu",
     "count context-switches, or compare task-clock with the time in rows of -I 10ms"},
    {"--strict-freq", "-F is lowered to what the kernel allows, and a message says so"},
    {"--dry-run", "give `true` as the command; `perfslice list --explain EVENT` shows an encoding"},
    {"--kcore --vmlinux",
     "the kernel's code is never named; time in it goes to the function that called it"},
    {"--no-bpf-event --clang-opt --clang-path --setup-filter",
     "nothing here uses BPF, so leave it out"},
    {"--synth --num-thread-synthesize --proc-map-timeout",
     "mappings are read as they are needed, so leave it out"},
    {"--latency", "use --per-thread with -I 10ms, to see which threads run when"},
};

constexpr Advice kOfReport[] = {
    {"--stdio --stdio2 --stdio-color --tui --gtk",
     "text is the default; --by-function gives perf's profile, and --format html a page to "
     "explore"},
    {"-s --sort -F --fields --group-sort-idx --hierarchy -H --order",
     "use --by-function, ranked with --by EVENT; --per-thread; or --format csv"},
    {"-g --call-graph -G --inverted --children --max-stack --ignore-callees --parent "
     "--exclude-other --show-ref-call-graph --stitch-lbr",
     "use --by-function, --callers FUNCTION or --format folded"},
    {"-b --branch-stack --branch-history --total-cycles --itrace",
     "record with `perfslice trace --what branches -o FILE.trace`, and report that"},
    {"--mem-mode", "record with `perfslice trace --what memory -o FILE.trace`, and report that"},
    {"-c --comms", "select with --pid or --tid; --per-thread shows the names"},
    {"-C --cpu --socket-filter --show-cpu-utilization",
     "choose CPUs when recording, with -C, and -A for rows of each"},
    {"-d --dsos -S --symbols --symbol-filter -U --hide-unresolved",
     "filter the output of --by-function, which names each function and file"},
    {"-D --dump-raw-trace --raw-trace --samples",
     "--symbols --format csv prints every row with its address"},
    {"-f --force", "a file is read whoever owns it, so leave it out"},
    {"--show-info --header-only --stats --mmaps", "use --header"},
    {"-T --threads --tasks --pretty", "use --per-thread"},
    {"-k --vmlinux --ignore-vmlinux --kallsyms -m --modules --demangle-kernel",
     "the kernel's code is never named; use perf for that"},
    {"-n --show-nr-samples --show-total-period --group --skip-empty --percentage --percent-type",
     "--by-function gives the rows, share and counts of every event"},
    {"--percent-limit", "use --by-function --top N"},
    {"-q --quiet", "--format csv or jsonl prints only the data on stdout"},
    {"-v --verbose --full-source-path --inline --source --addr2line",
     "--symbols adds the address, function, file and source line"},
    {"-w --column-widths", "columns fit their contents; use --format csv to lay them out yourself"},
    {"--asm-raw --disassembler-style --objdump --prefix --prefix-strip",
     "--annotate FUNCTION --disassemble shows the instructions that ran"},
    {"--demangle", "names are always demangled"},
    {"--symfs", "a recording stores the names, so that they travel with the file"},
    {"--time --switch-on --switch-off --show-on-off-events", "select with --from and --to"},
    {"--time-quantum --ns", "use -I TIME; --format csv gives nanoseconds"},
    {"--disable-order", "rows are always in order, so leave it out"},
    {"--latency --parallelism", "use --per-thread on a recording of -I 10ms"},
};

constexpr Advice kOfDiff[] = {
    {"-b --baseline-only -c --compute -F --formula -p --period --order --cycles-hist --stream",
     "both counts, the change and its percentage are always shown; --by and --top choose the "
     "lines"},
    {"-t --tid --pid --time",
     "diff compares whole runs; narrow them when recording, with --region or -D"},
};

constexpr Advice kOfList[] = {
    {"-d --desc -v --long-desc --deprecated",
     "every event is listed with its description, so leave it out"},
    {"--details --debug", "use --explain EVENT"},
    {"--cputype --unit", "give the PMU's name as the pattern"},
    {"--raw-dump -o --output", "use --json, and redirect stdout"},
};

// Options that we share with perf, but that `run` and `trace` lack.
constexpr Advice kOfOthers[] = {
    {"-I --interval-print -e --event -c --count -F --freq -p --pid -t --tid -a --all-cpus -C --cpu "
     "-A --no-aggr --per-thread -r --repeat --interval-count -D --delay --control --timeout --pre "
     "--post -d --detailed -M --metrics --all-user --all-kernel -B --big-num --append --log-fd "
     "--summary -x --field-separator -j --json-output -o --output",
     "that is for `perfslice stat`"},
    {"-q", "that is for `perfslice record`; here, use -o /dev/null"},
};

constexpr Advice kOfPerf[] = {
    {"top", "use `perfslice stat -I 1000 -a`, or --plot for a live chart"},
    {"script data",
     "use `perfslice report --symbols --format csv`; it also has jsonl and perfetto"},
    {"annotate",
     "use `perfslice report --annotate FUNCTION`, on a recording of `record --profile`"},
    {"evlist buildid-list", "use `perfslice report --header`"},
    {"archive buildid-cache inject",
     "`perfslice record` stores the names, so that they travel with the file"},
    {"mem c2c", "use `perfslice stat -d` for cache misses, or `perfslice trace --what memory`"},
    {"timechart", "use `perfslice report --format html`, svg or perfetto"},
    {"sched lock kmem kwork kvm ftrace",
     "count the kernel's tracepoints, as in `perfslice stat -e 'sched:*'`; `perfslice list "
     "tracepoint` shows them"},
    {"probe", "count a function's calls with `perfslice stat -e call:SYMBOL`"},
    {"iostat",
     "name the uncore events, with `perfslice stat -a -e`; `perfslice list pmu` shows them"},
    {"bench", "repeat your own benchmark with `perfslice stat -r 10`"},
    {"test check kallsyms", "`perfslice doctor` tells what works here"},
    {"daemon", "use `perfslice record -p PID`, with --control to switch it on and off"},
    {"config --exec-path --html-path --buildid-dir --debugfs-dir --debug --debug-file --list-cmds "
     "--list-opts",
     "there are no settings; `perfslice --help` lists the subcommands"},
    {"-p --paginate --no-pager", "no pager is ever started, so leave it out"},
};
// NOLINTEND(modernize-avoid-c-arrays)

using AdviceTables = std::vector<std::span<const Advice>>;

// A letter means different things in perf's subcommands, so the closest one's table is first.
AdviceTables tables_for(std::string_view subcommand) {
  if (subcommand == "stat" || subcommand == "run") return {kOfStat, kOfOthers, kOfRecord};
  if (subcommand == "record") return {kOfRecord, kOfStat};
  if (subcommand == "trace") return {kOfOthers, kOfRecord, kOfStat};
  if (subcommand == "report") return {kOfReport};
  if (subcommand == "diff") return {kOfDiff, kOfReport};
  if (subcommand == "list") return {kOfList};
  return {};
}

std::optional<std::string> advice_on(const std::string& name, const AdviceTables& tables) {
  for (const std::span<const Advice> table : tables) {
    for (const auto& [names, advice] : table) {
      if ((" " + std::string(names) + " ").find(" " + name + " ") != std::string::npos) {
        return std::string(advice);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> advice_on_perf_option(std::string_view subcommand,
                                                 std::string_view option) {
  const AdviceTables tables = tables_for(subcommand);
  if (auto advice = advice_on(std::string(option), tables)) return advice;
  if (!option.starts_with("--")) return std::nullopt;
  // perf takes each long option with and without "no-".
  const bool negated = option.starts_with("--no-");
  return advice_on(
      negated ? "--" + std::string(option.substr(5)) : "--no-" + std::string(option.substr(2)),
      tables);
}

std::optional<std::string> advice_on_perf_subcommand(std::string_view word) {
  return advice_on(std::string(word), {kOfPerf});
}

}  // namespace perfslice
