#pragma once

#include "core/base/Error.h"

#include <QTest>

#include <functional>
#include <memory>
#include <string>

namespace backstep::test {

/// Adds a test class to its executable: `const Registration<LayoutTest> layoutTest;`
struct AnyRegistration {
    AnyRegistration(const char* className, std::function<std::unique_ptr<QObject>()> create);
};

template <typename TestClass>
struct Registration : AnyRegistration {
    Registration() : AnyRegistration(TestClass::staticMetaObject.className(), &std::make_unique<TestClass>) {}
};

/// Replaces the QCoreApplication that tests run under, for a suite that needs widgets.
using ApplicationFactory = std::function<std::unique_ptr<QCoreApplication>(int&, char**)>;
ApplicationFactory& applicationFactory();

/// The message of the Error that `action` throws, or "no error".
QString errorOf(const std::function<void()>& action);

} // namespace backstep::test

/// Verifies that `statement` throws an Error whose message contains `text`.
#define VERIFY_ERROR(statement, text)                                                                                  \
    do {                                                                                                               \
        const QString thrown = backstep::test::errorOf([&] { statement; });                                            \
        QVERIFY2(thrown.contains(text), qPrintable(thrown));                                                           \
    } while (false)
