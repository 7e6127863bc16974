#include "tests/support/devices/TestDevices.h"

#include "core/cpu/CpuDevice.h"
#include "gpu/VulkanDevice.h"
#include "tests/support/devices/RadvCompiler.h"

#include <QCoreApplication>
#include <QTest>

#include <map>

namespace backstep::test {
namespace {

auto& openDevices()
{
    static std::map<QString, std::shared_ptr<Device>> devices;
    return devices;
}

void failOnValidationMessage(std::string_view message)
{
    const std::string text(message);
    if (!QTest::currentTestFunction())
        qFatal("%s", text.c_str());
    QTest::qFail(text.c_str(), __FILE__, __LINE__);
}

std::shared_ptr<Device> openValidatedVulkan()
{
    // The driver's cache follows this too.
    qputenv("XDG_CACHE_HOME", BACKSTEP_TEST_CACHE);
    // Devices must close before the layers' own static objects go.
    qAddPostRoutine([] { openDevices().clear(); });
    return createVulkanDevice(createCpuDevice(),
                              {.onValidationMessage = failOnValidationMessage, .onShader = compileForRadv});
}

} // namespace

std::shared_ptr<Device> device(const QString& name)
{
    if (name != "cpu" && name != "vulkan")
        qFatal("There is no test device %s", qPrintable(name));
    std::shared_ptr<Device>& opened = openDevices()[name];
    if (!opened)
        opened = name == "cpu" ? createCpuDevice() : openValidatedVulkan();
    return opened;
}

void addDeviceRows()
{
    QTest::addColumn<QString>("device");
    for (const char* name : {"cpu", "vulkan"})
        QTest::newRow(name) << QString(name);
}

} // namespace backstep::test
