// What a step of training costs alone and under the window's live plots, and whether memory stays flat.
#include "app/common/Devices.h"
#include "core/cpu/CpuDevice.h"
#include "core/formats/arrays/Arrays.h"
#include "core/jit/Host.h"
#include "core/project/file/ProjectFile.h"
#include "ui/training/TrainingPanel.h"
#include "ui/widgets/Dock.h"
#include "ui/window/MainWindow.h"
#include "ui/window/Workbench.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QSettings>
#include <QTemporaryDir>

#include <sys/resource.h>

namespace backstep {
namespace {

const std::string digitsModel = BACKSTEP_TRAINING_DATA "/model.onnx";
const std::string digitsData = BACKSTEP_TRAINING_DATA "/data.npz";
constexpr std::int64_t stepsPerRound = 10'000;
constexpr int rounds = 10;

double peakMegabytes()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
}

double microsecondsPerStep(const std::function<void()>& round)
{
    QElapsedTimer timer;
    timer.start();
    round();
    return static_cast<double>(timer.nsecsElapsed()) / 1e3 / stepsPerRound;
}

void waitUntil(const std::function<bool()>& isDone)
{
    while (!isDone())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

bool measureTraining()
{
    ui::MainWindow window(
        {[] { return std::vector<ui::DeviceChoice>(); }, [](const std::string& name) { return openDevice(name); }});
    window.resize(1600, 960);
    window.show();
    window.start(QString::fromStdString(digitsModel), {.device = "cpu"});
    waitUntil([&] { return window.workspace().graph() && window.workspace().engine().isIdle(); });
    window.workbench().dock("training").present();
    ui::TrainingRun& live = window.findChild<ui::TrainingPanel*>()->run();
    Trainer alone(
        {.project = openProject(digitsModel), .data = readArrays(digitsData), .devices = {openDevice("cpu")}});

    // In turns, so that both see the same machine.
    std::vector<double> plain;
    std::vector<double> shares;
    double earlyMegabytes = 0;
    for (int round = 1; round <= rounds; ++round) {
        plain.push_back(microsecondsPerStep([&] {
            while (alone.stepsMade() < round * stepsPerRound && !alone.step({}).badReplica) {
            }
        }));
        const double plotted = microsecondsPerStep([&] {
            live.start({}, {QString::fromStdString(digitsData)}, round * stepsPerRound);
            waitUntil([&] { return !live.isRunning() && window.workspace().engine().isIdle(); });
        });
        shares.push_back(plotted / plain.back() - 1);
        earlyMegabytes = round == 2 ? peakMegabytes() : earlyMegabytes;
    }
    if (live.stepsMade() != rounds * stepsPerRound || alone.stepsMade() != live.stepsMade())
        fail("training stopped after {} steps", live.stepsMade());
    std::ranges::sort(plain);
    std::ranges::sort(shares);
    fmt::print(
        "a step takes {:.0f} us; live plots add {:.1f}%\npeak memory {:.1f} MB after {} steps, {:.1f} MB after {}\n",
        plain[rounds / 2], 100 * shares[rounds / 2], earlyMegabytes, 2 * stepsPerRound, peakMegabytes(),
        live.stepsMade());
    return shares[rounds / 2] < 0.1 && peakMegabytes() < 1.1 * earlyMegabytes;
}

} // namespace
} // namespace backstep

int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    if (qEnvironmentVariableIsEmpty("DISPLAY"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const QTemporaryDir settings;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
    qputenv("XDG_DATA_HOME", settings.path().toUtf8());
    backstep::ui::setUpApplication();
    try {
        return backstep::measureTraining() ? 0 : 1;
    } catch (const backstep::Error& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 2;
    }
}
