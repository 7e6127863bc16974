#include "app/common/Devices.h"
#include "app/commands/Command.h"
#include "app/output/Table.h"

#include <nlohmann/json.hpp>

namespace backstep {
namespace {

class DevicesCommand : public Command {
public:
    void declare(Options /*options*/) override {}

    int run(const Console& console) override
    {
        const std::vector<DeviceInfo> devices = listDevices();
        if (devices.size() == 1)
            Console::notice("no Vulkan device was found; install your GPU's Vulkan driver, or mesa-vulkan-drivers");
        const std::string automatic = openDevice("auto")->name();
        if (console.isJson())
            Console::printJson(toJson(devices, automatic));
        else
            Console::print(toText(devices, automatic));
        return exit_status::Success;
    }

private:
    static Json toJson(const std::vector<DeviceInfo>& devices, const std::string& automatic)
    {
        Json list = Json::array();
        for (const DeviceInfo& device : devices) {
            list.push_back({{"name", device.name},
                            {"description", device.description},
                            {"memory_bytes", device.memoryBytes},
                            {"gpu", device.isGpu},
                            {"default", device.name == automatic}});
        }
        return {{"devices", list}};
    }

    static StyledText toText(const std::vector<DeviceInfo>& devices, const std::string& automatic)
    {
        Table table({{"device"}, {""}, {"kind"}, {"memory", Table::Align::Right}, {"description"}});
        for (const DeviceInfo& device : devices) {
            const std::string other = device.name == "cpu" ? "CPU" : "software";
            table.addRow({{device.name, TextStyle::Name},
                          {device.name == automatic ? "(auto)" : ""},
                          {device.isGpu ? "GPU" : other},
                          {fmt::format("{:.1f} GiB", static_cast<double>(device.memoryBytes) / (1 << 30))},
                          {device.description}});
        }
        return table.toText();
    }
};

} // namespace

std::unique_ptr<Command> createDevicesCommand()
{
    return std::make_unique<DevicesCommand>();
}

} // namespace backstep
