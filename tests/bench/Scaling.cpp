// How time and memory grow with a loop's trips, what a memory budget costs, and how long a seek takes.
// Usage: bench_scaling [DEVICE [growth|budget|seeks [MODEL]]]. It exits with 1 if a figure misses its target.

#include "app/common/Devices.h"
#include "core/cpu/CpuDevice.h"
#include "core/debug/session/Session.h"
#include "core/formats/Model.h"
#include "core/jit/Host.h"
#include "core/runtime/Executable.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <random>

namespace backstep {
namespace {

constexpr std::int64_t stateWidth = 256;
constexpr double bytesPerMegabyte = 1e6;
/// A measurement that takes more processor time is cut short, and shown as "inf".
constexpr rlim_t mostSeconds = 60;

enum class Mode : std::uint8_t { Run, Grad, Debug };

struct Job {
    std::string device;
    std::string model;
    Mode mode = Mode::Run;
    std::int64_t trips = 0;
    std::optional<std::size_t> memoryBudget;
};

struct Request {
    std::string device;
    /// Empty for all.
    std::string model;

    bool covers(std::string_view name) const { return model.empty() || model == name; }
};

struct Cost {
    double seconds = 0;
    double peakMegabytes = 0;
};

std::string_view modeName(Mode mode)
{
    return std::array{"run", "grad", "debug"}.at(static_cast<std::size_t>(mode));
}

/// Processor time, which other work on the machine disturbs least.
template <typename Work>
double secondsOf(Work work)
{
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// Measures in a process of its own, so that the peak memory is that of `measure` alone.
template <typename Measure>
Cost inChildProcess(Measure measure)
{
    std::array<int, 2> channel{};
    if (std::fflush(stdout) != 0 || pipe(channel.data()) != 0)
        fail("cannot start a measurement");
    const pid_t child = fork();
    if (child == 0) {
        const rlimit limit{mostSeconds, mostSeconds};
        setrlimit(RLIMIT_CPU, &limit);
        try {
            const double seconds = measure();
            _exit(write(channel[1], &seconds, sizeof seconds) > 0 ? 0 : 2);
        } catch (const Error& error) {
            fmt::print(stderr, "{}\n", error.what());
            _exit(2);
        }
    }
    close(channel[1]);
    Cost cost;
    const bool succeeded = read(channel[0], &cost.seconds, sizeof cost.seconds) > 0;
    close(channel[0]);
    rusage usage{};
    int status = 0;
    wait4(child, &status, 0, &usage);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        cost.seconds = std::numeric_limits<double>::infinity();
    else if (!succeeded)
        fail("a measurement failed");
    cost.peakMegabytes = static_cast<double>(usage.ru_maxrss) * 1024 / bytesPerMegabyte;
    return cost;
}

std::shared_ptr<const Graph> modelOf(const Job& job)
{
    return loadModel(fmt::format("{}/{}.onnx", BACKSTEP_BENCH_MODELS, job.model));
}

NamedTensors inputsOf(const std::string& model, std::int64_t trips)
{
    const NamedTensor state{"h", Tensor::full(DType::Float32, {stateWidth}, 0.5)};
    if (model == "read_rows")
        return {state, {"xs", Tensor::full(DType::Float32, {trips, stateWidth}, 1e-6)}};
    if (model == "read_columns")
        return {state, {"xs", Tensor::full(DType::Float32, {stateWidth, trips}, 1e-6)}};
    return {state, {"trips", Tensor::scalar(trips)}};
}

void runBothPasses(Session& session)
{
    const Stop stop = session.seek(Position::end());
    if (session.position() != Position::end())
        fail("the run stopped early: {}", stop.message);
}

/// The second of two runs, the first being a short one that compiles the shaders.
double timeJob(const Job& job)
{
    const std::shared_ptr<const Graph> graph = modelOf(job);
    const std::shared_ptr<Device> device = openDevice(job.device);
    const RunOptions options{.memoryBudget = job.memoryBudget};
    double seconds = 0;
    for (const std::int64_t trips : {std::int64_t{10}, job.trips}) {
        const NamedTensors inputs = inputsOf(job.model, trips);
        seconds = secondsOf([&] {
            if (job.mode == Mode::Run) {
                Executable(graph, device, options).run(inputs);
            } else if (job.mode == Mode::Grad) {
                Executable(graph, device, options).differentiate(inputs);
            } else {
                Session session(graph, inputs, device, options);
                runBothPasses(session);
            }
        });
    }
    return seconds;
}

Cost costOf(const Job& job)
{
    return inChildProcess([&] { return timeJob(job); });
}

bool reportTarget(bool isMet)
{
    fmt::print("{}\n", isMet ? "" : "  MISSED");
    return isMet;
}

bool measureGrowth(const Request& request)
{
    const std::string& device = request.device;
    // "About ten", with room for caches that the shorter run fits in.
    constexpr double mostTimeRatio = 20;
    constexpr double mostMemoryRatio = 10;
    const std::int64_t trips = device == "cpu" ? 10'000 : 1'000;
    fmt::print("{} and {} trips (targets: time x{}, memory x{})\n", trips, 10 * trips, mostTimeRatio, mostMemoryRatio);
    bool allMet = true;
    for (const char* model : {"append", "assign", "read_rows", "read_columns"}) {
        if (!request.covers(model))
            continue;
        for (const Mode mode : {Mode::Run, Mode::Grad, Mode::Debug}) {
            const Cost few = costOf({device, model, mode, trips});
            const Cost many = costOf({device, model, mode, 10 * trips});
            const double timeRatio = many.seconds / few.seconds;
            const double memoryRatio = many.peakMegabytes / few.peakMegabytes;
            fmt::print("  {:13}{:6}{:7.3f} s {:7.3f} s  x{:<6.1f}{:6.0f} MB {:6.0f} MB  x{:.1f}", model, modeName(mode),
                       few.seconds, many.seconds, timeRatio, few.peakMegabytes, many.peakMegabytes, memoryRatio);
            allMet = reportTarget(timeRatio <= mostTimeRatio && memoryRatio <= mostMemoryRatio) && allMet;
        }
    }
    return allMet;
}

bool measureBudget(const Request& request)
{
    const std::string& device = request.device;
    constexpr std::int64_t trips = 1'000'000;
    constexpr double mostTimeRatio = 3;
    constexpr double mostMegabytes = 300;
    fmt::print("The gradient of {} trips with a 1 KB state, with no limit and under --memory 64M (targets: time x{}, "
               "{} MB)\n",
               trips, mostTimeRatio, mostMegabytes);
    bool allMet = true;
    for (const Mode mode : {Mode::Grad, Mode::Debug}) {
        const Cost unlimited = costOf({device, "long_loop", mode, trips, std::size_t{1} << 40U});
        const Cost limited = costOf({device, "long_loop", mode, trips, std::size_t{64} << 20U});
        const double timeRatio = limited.seconds / unlimited.seconds;
        fmt::print("  {:19}{:7.3f} s {:7.3f} s  x{:<6.1f}{:6.0f} MB {:6.0f} MB", modeName(mode), unlimited.seconds,
                   limited.seconds, timeRatio, unlimited.peakMegabytes, limited.peakMegabytes);
        allMet = reportTarget(timeRatio <= mostTimeRatio && limited.peakMegabytes < mostMegabytes) && allMet;
    }
    return allMet;
}

/// Each seek starts where the last one ended, in either pass.
double slowestSeek(const Job& job, int seeks)
{
    const std::shared_ptr<const Graph> graph = modelOf(job);
    Session session(graph, inputsOf(job.model, job.trips), openDevice(job.device), {.memoryBudget = job.memoryBudget});
    runBothPasses(session);
    std::vector<const Node*> bodyNodes;
    for (const Node* node : graph->root()->nodes()) {
        if (node->op() == "while")
            std::ranges::copy(node->blocks().back()->nodes(), std::back_inserter(bodyNodes));
    }

    std::seed_seq seed{seeks};
    std::mt19937 random(seed);
    double slowest = 0;
    for (int seek = 0; seek < seeks; ++seek) {
        const Node& node = *bodyNodes[random() % bodyNodes.size()];
        const auto trip = static_cast<std::int64_t>(random() % job.trips);
        const Position target = positionAfter(node, {trip}, random() % 2 == 0 ? Pass::Forward : Pass::Backward);
        slowest = std::max(slowest, secondsOf([&] { session.seek(target); }));
        if (session.position() != target)
            fail("a seek ended at {}", session.place().toString());
    }
    return slowest;
}

bool measureSeeks(const Request& request)
{
    const std::string& device = request.device;
    constexpr std::int64_t trips = 100'000;
    constexpr int seeks = 300;
    constexpr double mostMilliseconds = 100;
    fmt::print("The slowest of {} random seeks after one run of {} trips (target: {} ms)\n", seeks, trips,
               mostMilliseconds);
    const std::vector<Job> jobs{{device, "long_loop", Mode::Debug, trips},
                                {device, "long_loop", Mode::Debug, trips, std::size_t{64} << 20U},
                                {device, "append", Mode::Debug, trips},
                                {device, "assign", Mode::Debug, trips},
                                {device, "read_rows", Mode::Debug, trips}};
    bool allMet = true;
    for (const Job& job : jobs) {
        if (!request.covers(job.model))
            continue;
        const Cost cost = inChildProcess([&] { return slowestSeek(job, seeks); });
        fmt::print("  {:13}{:14}{:7.1f} ms {:6.0f} MB", job.model, job.memoryBudget ? "--memory 64M" : "",
                   cost.seconds * 1000, cost.peakMegabytes);
        allMet = reportTarget(cost.seconds * 1000 < mostMilliseconds) && allMet;
    }
    return allMet;
}

} // namespace
} // namespace backstep

int main(int argc, char** argv)
try {
    backstep::provideHosts(backstep::createCpuDevice);
    using namespace backstep;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const Request request{arguments.empty() ? "cpu" : arguments[0], arguments.size() > 2 ? arguments[2] : ""};
    const std::array parts{std::pair{"growth", &measureGrowth}, std::pair{"budget", &measureBudget},
                           std::pair{"seeks", &measureSeeks}};
    bool allMet = true;
    bool foundPart = false;
    for (const auto& [name, measure] : parts) {
        if (arguments.size() < 2 || arguments[1] == name) {
            foundPart = true;
            allMet = measure(request) && allMet;
        }
    }
    if (!foundPart)
        fail("there is no part {}; there are growth, budget and seeks", arguments[1]);
    return allMet ? 0 : 1;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 2;
}
