// How long a model takes to open, and the longest that the window's event loop goes without answering, during long runs
// of each kind.
#include "app/common/Devices.h"
#include "core/cpu/CpuDevice.h"
#include "core/jit/Host.h"
#include "ui/window/MainWindow.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QSettings>
#include <QTemporaryDir>
#include <sys/resource.h>

#include <ctime>

namespace backstep {
namespace {

constexpr double allowedMilliseconds = 100;
constexpr qint64 allowedMillisecondsToOpen = 2000;

/// In milliseconds. The thread's own time leaves out waiting for a core, which other programs cause.
struct Stall {
    double elapsed = 0;
    double ownTime = 0;
};

double millisecondsOn(clockid_t clock)
{
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/// Runs the event loop until `workspace` is idle, pausing it after `seconds`.
Stall longestStall(ui::Workspace& workspace, int seconds, const std::function<void()>& onTick = {})
{
    QEventLoop loop;
    QElapsedTimer sinceStart;
    const auto readClocks = [] {
        return Stall{millisecondsOn(CLOCK_MONOTONIC), millisecondsOn(CLOCK_THREAD_CPUTIME_ID)};
    };
    Stall lastTick = readClocks();
    Stall longest;
    bool hasPaused = false;
    QTimer ticks;
    ticks.setTimerType(Qt::PreciseTimer);
    QObject::connect(&ticks, &QTimer::timeout, [&] {
        const Stall before = std::exchange(lastTick, readClocks());
        longest = {std::max(longest.elapsed, lastTick.elapsed - before.elapsed),
                   std::max(longest.ownTime, lastTick.ownTime - before.ownTime)};
        const bool isOver = sinceStart.hasExpired(seconds * qint64{1000});
        if (onTick && !isOver)
            onTick();
        else if (workspace.engine().isIdle())
            loop.quit();
        else if (isOver && !std::exchange(hasPaused, true))
            workspace.worker().pause();
    });
    sinceStart.start();
    ticks.start(2);
    loop.exec();
    return longest;
}

bool measure(const QString& model, const ui::Setup& setup)
{
    QElapsedTimer opening;
    opening.start();
    ui::MainWindow window(
        {[] { return std::vector<ui::DeviceChoice>(); }, [](const std::string& name) { return openDevice(name); }});
    ui::Workspace& workspace = window.workspace();
    window.resize(1600, 960);
    window.show();
    window.start(model, setup);
    longestStall(workspace, 60);
    if (!workspace.snapshot())
        fail("{} does not run", model.toStdString());
    window.grab();
    const qint64 opened = opening.elapsed();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{:<8} {:<10} {:6} ms, with {} MB at the peak\n", setup.device, "open", opened, usage.ru_maxrss / 1024);

    double worst = 0;
    const auto report = [&](const char* what, const Stall& stall) {
        fmt::print("{:<8} {:<10} {:6.1f} ms, the thread's own time {:5.1f} ms\n", setup.device, what, stall.elapsed,
                   stall.ownTime);
        worst = std::max(worst, stall.elapsed);
    };
    workspace.debugger().move(Motion::Continue, Direction::Onward);
    report("continue", longestStall(workspace, 10));
    if (!workspace.snapshot()->curves.empty()) {
        const NodeId loop = workspace.snapshot()->curves.front().loop;
        const std::int64_t trips = std::max<std::int64_t>(1, workspace.snapshot()->totalTrips.at(loop));
        std::int64_t trip = 0;
        report("scrub", longestStall(workspace, 3, [&] {
                   workspace.debugger().seekTrip(loop, trip = (trip + 37) % trips, Pass::Forward);
               }));
    }
    workspace.analyses().diagnose();
    report("diagnose", longestStall(workspace, 5));
    return worst < allowedMilliseconds && opened < allowedMillisecondsToOpen;
}

} // namespace
} // namespace backstep

/// bench_window [DEVICE [MODEL [INPUTS]]]
int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    using namespace backstep;
    if (qEnvironmentVariableIsEmpty("DISPLAY"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const QTemporaryDir settings;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
    ui::setUpApplication();
    const QStringList arguments = QApplication::arguments();
    ui::Setup setup{.device = arguments.value(1, "cpu").toStdString()};
    if (arguments.size() > 3)
        setup.inputs.files.emplace_back(arguments[3].toStdString());
    else if (arguments.size() < 3)
        setup.inputs.assignments = {"xs=normal(200000,1,16)"};
    try {
        return measure(arguments.value(2, "example:nan_in_backward"), setup) ? 0 : 1;
    } catch (const Error& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 2;
    }
}
