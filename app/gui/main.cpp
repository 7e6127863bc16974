#include "app/common/Devices.h"
#include "app/gui/Pictures.h"
#include "core/base/Files.h"
#include "core/cpu/CpuDevice.h"
#include "core/jit/Host.h"
#include "ui/theme/Theme.h"
#include "ui/window/MainWindow.h"
#include "ui/window/ScriptRunner.h"

#include <QApplication>
#include <QLoggingCategory>
#include <QRegularExpression>
#include <QSettings>
#include <QStringDecoder>
#include <QTemporaryDir>

#include <clocale>
#include <cstdio>

namespace backstep {
namespace {

struct WindowOptions {
    ModelOptions model{.rollsLoops = true};
    std::string script;
    std::string renderFile;
    std::string plotFile;
    std::optional<Theme::Mode> theme;
    QSize size;

    void declare(Options options);
    bool makesPictures() const { return !renderFile.empty() || !plotFile.empty(); }
};

void WindowOptions::declare(Options options)
{
    model.declare(options, Options::Need::Optional);
    options.text("-x,--script", "FILE", script,
                 "Run the debugger's commands in FILE; they may include screenshot and quit");
    options.text("--render", "FILE", renderFile, "Draw the graph to .svg, .png or .pdf, with no window");
    options.text("--plot", "FILE", plotFile, "Plot the gradients per trip to .png, .pdf, .svg or .csv, with no window");
    options.each("--theme", "NAME", "light or dark (default: as chosen in the window; light for pictures)",
                 [this](const std::string& name) {
                     if (name != "light" && name != "dark")
                         fail("'{}' is neither light nor dark", name);
                     theme = name == "light" ? Theme::Mode::Light : Theme::Mode::Dark;
                 });
    options.each("--size", "WxH", "The window's size, such as 1600x960", [this](const std::string& text) {
        const auto match =
            QRegularExpression("^([1-9]\\d{2,3})[xX]([1-9]\\d{2,3})$").match(QString::fromStdString(text));
        if (!match.hasMatch())
            fail("'{}' is not a size such as 1600x960", text);
        size = {match.captured(1).toInt(), match.captured(2).toInt()};
    });
}

ui::DeviceFactory installedDevices()
{
    const auto list = [] {
        std::vector<ui::DeviceChoice> choices;
        for (const DeviceInfo& device : listDevices())
            choices.push_back({QString::fromStdString(device.name), QString::fromStdString(device.description)});
        return choices;
    };
    return {list, [](const std::string& name) { return openDevice(name); }};
}

/// Pictures and scripts do without a display. Says whether nobody will see the window.
bool choosePlatform(const WindowOptions& options)
{
    const bool hasDisplay = !qEnvironmentVariableIsEmpty("DISPLAY") ||
                            !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
                            !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
    if (!hasDisplay && !options.makesPictures() && options.script.empty())
        fail("there is no display to open a window on; `backstep debug` works in a terminal");
    if (!hasDisplay || options.makesPictures())
        qputenv("QT_QPA_PLATFORM", "offscreen");
    return qgetenv("QT_QPA_PLATFORM").startsWith("offscreen");
}

void runScript(ui::MainWindow& window, const std::string& file, bool isUnseen)
{
    InputFiles::note(file, "the script");
    // The decoder drops the byte-order mark that some editors write.
    auto* runner = new ui::ScriptRunner(
        window.workspace(), QStringDecoder(QStringDecoder::Utf8)(QByteArray::fromStdString(readFile(file))));
    runner->setParent(&window);
    QObject::connect(runner, &ui::ScriptRunner::printed, [](const QString& text) {
        std::fputs(text.toUtf8().constData(), stdout);
        std::fflush(stdout);
    });
    QObject::connect(runner, &ui::ScriptRunner::failed, [file](int line, const QString& message) {
        const std::string place = line > 0 ? fmt::format("{}:{}: ", file, line) : "";
        fmt::print(stderr, "backstep-gui: {}{}\n", place, message.toStdString());
        QApplication::exit(exit_status::Failure);
    });
    if (isUnseen)
        QObject::connect(runner, &ui::ScriptRunner::finished, &window, &QWidget::close);
}

int showWindow(const WindowOptions& options, bool isUnseen)
{
    ui::MainWindow window(installedDevices());
    if (options.size.isValid() || isUnseen)
        window.resize(options.size.isValid() ? options.size : QSize(1600, 960));
    if (!options.script.empty())
        runScript(window, options.script, isUnseen);
    window.show();
    const ModelOptions& model = options.model;
    window.start(
        QString::fromStdString(model.model),
        {model.inputs, model.hasDevice ? model.device : "", [model](Project& project) { model.applyTo(project); }},
        {.memoryBudget = model.run.memoryBudget, .maxTrips = model.run.maxTrips, .seed = model.run.seed});
    if (!isUnseen)
        window.offerRecovery();
    return QApplication::exec();
}

int runProgram(int argc, char** argv)
{
    WindowOptions options;
    CommandLine commandLine("backstep-gui", "Backstep's window: a time-travel debugger for tensor programs with loops");
    options.declare(commandLine.options());
    if (!commandLine.parse(argc, argv))
        return exit_status::Success;
    if (options.model.model.empty() && (options.makesPictures() || !options.script.empty()))
        fail("-x, --render and --plot need a MODEL");
    if (!options.model.method.empty() && (!options.makesPictures() || !options.script.empty()))
        fail("the window does not take --method; `backstep convert` does, and writes a project that it opens");

    const bool isUnseen = choosePlatform(options);
    // The offscreen platform warns of every feature of a desktop that it lacks.
    if (isUnseen)
        QLoggingCategory::setFilterRules("default.warning=false");
    int qtArgumentCount = 1;
    const QApplication application(qtArgumentCount, argv);
    // Qt has just taken on the user's locale, and with it perhaps a decimal comma.
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setApplicationVersion(BACKSTEP_VERSION);
    // What nobody sees should come out the same for everyone, and leave their settings alone.
    std::optional<QTemporaryDir> blankSettings;
    if (isUnseen)
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, blankSettings.emplace().path());
    ui::setUpApplication();
    if (options.theme || options.makesPictures())
        Theme::instance().setMode(options.theme.value_or(Theme::Mode::Light));

    int status = exit_status::Success;
    InputFiles::readBy([&] {
        if (!options.renderFile.empty())
            renderModel(options.model, options.renderFile);
        if (!options.plotFile.empty())
            plotGradients(options.model, options.plotFile);
        if (!options.makesPictures())
            status = showWindow(options, isUnseen);
    });
    return status;
}

} // namespace
} // namespace backstep

int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    try {
        return backstep::runProgram(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "backstep-gui: {}\n", error.what());
        return backstep::exit_status::Failure;
    }
}
