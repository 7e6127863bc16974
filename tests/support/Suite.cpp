#include "tests/support/Suite.h"

#include "core/cpu/CpuDevice.h"
#include "core/jit/Host.h"

#include <cstdlib>
#include <map>

namespace backstep::test {
namespace {

auto& testClasses()
{
    static std::map<QString, std::function<std::unique_ptr<QObject>()>> classes;
    return classes;
}

} // namespace

AnyRegistration::AnyRegistration(const char* className, std::function<std::unique_ptr<QObject>()> create)
{
    testClasses().emplace(QString(className).section("::", -1), std::move(create));
}

ApplicationFactory& applicationFactory()
{
    static ApplicationFactory factory = [](int& argc, char** argv) {
        return std::make_unique<QCoreApplication>(argc, argv);
    };
    return factory;
}

QString errorOf(const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

} // namespace backstep::test

/// test_FOLDER [CLASS [Qt Test's arguments]]
int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    using namespace backstep::test;
    // Properties are seeded, unless the caller asks for other parameters.
    setenv("RC_PARAMS", "seed=1", 0);
    const auto application = applicationFactory()(argc, argv);
    QStringList arguments = QCoreApplication::arguments();
    const QString wanted = arguments.size() > 1 ? arguments.takeAt(1) : QString();
    if (!wanted.isEmpty() && !testClasses().contains(wanted)) {
        qCritical("There is no test class %s", qPrintable(wanted));
        return 1;
    }
    int failures = 0;
    for (const auto& [name, create] : testClasses()) {
        if (wanted.isEmpty() || name == wanted)
            failures += QTest::qExec(create().get(), arguments);
    }
    return failures == 0 ? 0 : 1;
}
