#include "tests/support/Suite.h"
#include "tests/window/User.h"

#include <QToolButton>

#include <cmath>

namespace backstep::test {

class FloatTypeTest : public QObject {
    Q_OBJECT

private slots:
    /// In growth.bir the gradient of the first state doubles with each trip, and 2^17 is too large for float16.
    void theDeviceMenuChoosesAFloatType()
    {
        User user(windowModel("growth"), "cpu", {"n=17"});
        QCOMPARE(std::abs(user.gradientOf("h0").front()), 0x1p17);
        user.choose("deviceChooser", "float16");
        QCOMPARE(user.find<QToolButton>("deviceChooser").text(), "Device  cpu:float16");
        QVERIFY(std::isinf(user.gradientOf("h0").front()));
        user.choose("deviceChooser", "The model's own");
        QCOMPARE(std::abs(user.gradientOf("h0").front()), 0x1p17);
    }
};

const Registration<FloatTypeTest> floatTypeTest;

} // namespace backstep::test

#include "FloatTypeTest.moc"
