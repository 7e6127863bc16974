#include "tests/ops/Harness.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

namespace backstep::test {

class VulkanOperatorTest : public QObject {
    Q_OBJECT

private slots:
    void matchesTheRecord_data() { addOperatorRows(); }
    void matchesTheRecord()
    {
        checkEachCase([](const OperatorCase& use) { checkAgainstRecord(use, device("vulkan"), {}); });
    }

    void matchesTheCpuWhereTheRecordIsSilent_data() { addOperatorRows(); }
    void matchesTheCpuWhereTheRecordIsSilent()
    {
        checkEachCase([](const OperatorCase& use) {
            if (use.gradients.empty())
                checkDevicesAgree(use, device("vulkan"), device("cpu"));
        });
    }

    void isIndifferentToLayout_data() { addOperatorRows(); }
    void isIndifferentToLayout()
    {
        checkEachCase([](const OperatorCase& use) { checkLayouts(use, device("vulkan")); });
    }
};

const Registration<VulkanOperatorTest> vulkanOperatorTest;

} // namespace backstep::test

#include "VulkanOperatorTest.moc"
