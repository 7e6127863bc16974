#include "tests/app/Program.h"

#include <QProcess>

namespace backstep::test {

Outcome runBackstep(const QStringList& arguments, const QStringList& environment, const QString& program)
{
    QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
    variables.insert("XDG_CACHE_HOME", BACKSTEP_TEST_CACHE);
    for (const QString& entry : environment)
        variables.insert(entry.section('=', 0, 0), entry.section('=', 1));
    QProcess process;
    process.setProcessEnvironment(variables);
    process.start(program, arguments);
    process.closeWriteChannel();
    const bool exited = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, QString::fromUtf8(process.readAllStandardOutput()),
            QString::fromUtf8(process.readAllStandardError())};
}

} // namespace backstep::test
