#include "app/commands/Command.h"
#include "app/commands/Workload.h"
#include "app/output/Table.h"
#include "core/debug/session/Session.h"
#include "core/runtime/Executable.h"
#include "core/runtime/history/Run.h"

#include <nlohmann/json.hpp>

#include <chrono>

namespace backstep {
namespace {

/// One whole execution. It keeps its plans from call to call, and nothing else.
std::function<void()> executionOf(const Workload& workload, const std::string& mode)
{
    if (mode == "record") {
        auto session = std::make_shared<Session>(workload.graph, workload.inputs, workload.device, workload.options);
        session->watchEverything();
        return [session] {
            session->restart();
            if (const Stop stop = session->seek(Position::end()); stop.isFailure())
                fail("{}", stop.message);
        };
    }
    if (mode == "exact") {
        auto engine =
            std::make_shared<Engine>(std::make_shared<const Program>(workload.graph, workload.options), workload.device,
                                     workload.options, Engine::Mode::Debug, Precision::Exact);
        return [engine, &workload] { runThrough(*engine, workload.inputs); };
    }
    auto executable = std::make_shared<Executable>(workload.graph, workload.device, workload.options);
    if (mode == "grad")
        return [executable, &workload] { executable->differentiate(workload.inputs); };
    return [executable, &workload] { executable->run(workload.inputs); };
}

double millisecondsOf(Device& device, const std::function<void()>& work)
{
    const auto start = std::chrono::steady_clock::now();
    work();
    device.finish();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

struct Timing {
    double first = 0;
    /// The time of each repeat, in ascending order.
    std::vector<double> repeats;
    /// The device's counts for one execution.
    DeviceCounters counters;

    double median() const { return (repeats[(repeats.size() - 1) / 2] + repeats[repeats.size() / 2]) / 2; }
};

class BenchCommand : public Command {
public:
    void declare(Options options) override
    {
        m_model.declare(options);
        options.text(
            "--mode", "MODE", m_mode,
            "run, grad (the default), record (grad as the debugger runs it) or exact (record without statistics)");
        options.count("--repeat", m_repeat, 1, "Timed executions after the first (default 10)");
    }

    int run(const Console& console) override
    {
        if (m_mode != "run" && m_mode != "grad" && m_mode != "record" && m_mode != "exact")
            fail("--mode is exact, run, grad or record, not '{}'", m_mode);
        const Workload workload = Workload::load(m_model);
        const Timing timing = measure(workload);
        workload.noticeFallbacks();
        if (console.isJson())
            Console::printJson(toJson(*workload.device, timing));
        else
            Console::print(toText(*workload.device, timing));
        return exit_status::Success;
    }

private:
    Timing measure(const Workload& workload) const
    {
        Device& device = *workload.device;
        std::function<void()> execute;
        Timing timing;
        timing.first = millisecondsOf(device, [&] {
            execute = executionOf(workload, m_mode);
            execute();
        });
        for (std::int64_t repeat = 0; repeat < m_repeat; ++repeat) {
            device.counters() = {};
            timing.repeats.push_back(millisecondsOf(device, execute));
        }
        timing.counters = device.counters();
        std::ranges::sort(timing.repeats);
        return timing;
    }

    Json toJson(const Device& device, const Timing& timing) const
    {
        Json json;
        json["mode"] = m_mode;
        json["device"] = device.name();
        json["repeat"] = m_repeat;
        json["median_ms"] = timing.median();
        json["min_ms"] = timing.repeats.front();
        json["max_ms"] = timing.repeats.back();
        json["first_ms"] = timing.first;
        json["dispatches"] = timing.counters.dispatches;
        json["submits"] = timing.counters.submits;
        json["cpu_fallbacks"] = timing.counters.cpuFallbacks;
        return json;
    }

    StyledText toText(const Device& device, const Timing& timing) const
    {
        std::vector<Table::Column> columns{{"mode"}, {"device"}};
        for (const char* heading : {"median", "min", "max", "first", "dispatches", "submits", "CPU fallbacks"})
            columns.push_back({heading, Table::Align::Right});
        const auto time = [](double milliseconds) { return fmt::format("{:.3f} ms", milliseconds); };
        Table table(columns);
        table.addRow({{m_mode},
                      {device.name()},
                      {time(timing.median()), TextStyle::Heading},
                      {time(timing.repeats.front())},
                      {time(timing.repeats.back())},
                      {time(timing.first)},
                      {std::to_string(timing.counters.dispatches)},
                      {std::to_string(timing.counters.submits)},
                      {std::to_string(timing.counters.cpuFallbacks)}});
        return table.toText();
    }

    ModelOptions m_model;
    std::string m_mode = "grad";
    std::int64_t m_repeat = 10;
};

} // namespace

std::unique_ptr<Command> createBenchCommand()
{
    return std::make_unique<BenchCommand>();
}

} // namespace backstep
