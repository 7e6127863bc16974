#include "core/base/Files.h"
#include "tests/window/User.h"

#include <QImage>
#include <QProcess>

namespace backstep::test {

/// backstep-gui itself, with no display.
class ProgramTest : public QObject {
    Q_OBJECT

    struct Outcome {
        int status = 0;
        QString output;
    };

    Outcome launch(const QStringList& arguments, const std::string& script = {}, const QString& locale = {})
    {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
            environment.remove(name);
        if (!locale.isEmpty()) {
            environment.insert("LOCPATH", m_folder.path());
            environment.insert("LC_ALL", locale);
        }
        writeFileAtomically(m_folder.filePath("script").toStdString(), script);
        QProcess process;
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(m_folder.path());
        process.setProcessChannelMode(QProcess::MergedChannels);
        process.start(BACKSTEP_GUI, arguments + QStringList{"--device", "cpu"});
        const bool hasEnded = process.waitForFinished(120'000) && process.exitStatus() == QProcess::NormalExit;
        return {hasEnded ? process.exitCode() : -1, process.readAll()};
    }

    QByteArray contents(const QString& name)
    {
        return QByteArray::fromStdString(readFile(m_folder.filePath(name).toStdString()));
    }

    QTemporaryDir m_folder;

private slots:
    void aScriptTakesScreenshotsInEitherTheme()
    {
        for (const QString theme : {"light", "dark"}) {
            const Outcome outcome =
                launch({windowModel("growth"), "-x", "script", "--theme", theme, "--size", "1280x720"},
                       "# A comment\r\ngoto grown@4\r\n\r\nprint norm(grown)\nscreenshot shot.png\nquit\nnonsense\n");
            QVERIFY2(outcome.status == 0 && outcome.output.contains("64"), qPrintable(outcome.output));
            const QImage shot(m_folder.filePath("shot.png"));
            QCOMPARE(shot.size(), QSize(1280, 720));
            QCOMPARE(shot.pixelColor(640, 4).lightness() > 128, theme == "light");
        }
    }

    void drawsWithNoWindow()
    {
        QCOMPARE(launch({windowModel("open_shape"), "--render", "graph.svg"}).status, 0);
        QVERIFY(contents("graph.svg").contains("double"));
        for (const char* name : {"plot.png", "plot.pdf", "plot.svg", "plot.csv"})
            QCOMPARE(launch({windowModel("nested"), "--plot", name}).status, 0);
        QVERIFY(contents("plot.png").startsWith("\x89PNG"));
        QVERIFY(contents("plot.pdf").startsWith("%PDF"));
        QVERIFY(contents("plot.svg").contains("while inner"));
        // Two triplings are left from trip 2 of the last inner loop on.
        QVERIFY(QString(contents("plot.csv")).contains(QRegularExpression("\"while inner\",3 2,\"[^\"]+\",9\n")));
    }

    // Turkish has a decimal comma, and its 'I' is not the capital of 'i'.
    void theLocaleChangesNoResult()
    {
        QCOMPARE(QProcess::execute("localedef", {"-i", "tr_TR", "-f", "UTF-8", m_folder.filePath("tr_TR.UTF-8")}), 0);
        const QString folder = BACKSTEP_TEST_DATA "/cases/programs/elman_rnn/";
        const QStringList arguments{folder + "model.onnx", "--inputs", folder + "inputs.npz", "-x", "script"};
        const std::string script = "break op LIST_INSERT\ncontinue\nprint 1.5 * 2.25\n";
        const Outcome turkish = launch(arguments, script, "tr_TR.UTF-8");
        QVERIFY2(turkish.status == 0 && turkish.output.contains("3.375"), qPrintable(turkish.output));
        QCOMPARE(turkish.output, launch(arguments, script, "C.UTF-8").output);
    }

    void saysWhatIsWrong_data()
    {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("message");
        const QString growth = windowModel("growth");
        QTest::newRow("no display") << QStringList{growth} << "" << "no display";
        QTest::newRow("no model") << QStringList{"absent.onnx", "-x", "script"} << "" << "absent.onnx";
        QTest::newRow("no input") << QStringList{windowModel("open_shape"), "-x", "script"} << "step" << "'xs'";
        QTest::newRow("bad line") << QStringList{growth, "-x", "script"} << "step\nprint nothing" << "script:2:";
        QTest::newRow("no folder") << QStringList{growth, "-x", "script"} << "screenshot absent/a.png"
                                   << "absent/a.png";
        QTest::newRow("bad format") << QStringList{growth, "--plot", "plot.gif"} << "" << "plot.gif";
        QTest::newRow("failed run") << QStringList{windowModel("overrun"), "--plot", "a.png"} << "" << "read";
    }
    void saysWhatIsWrong()
    {
        QFETCH(QStringList, arguments);
        QFETCH(QString, script);
        QFETCH(QString, message);
        const Outcome outcome = launch(arguments, script.toStdString());
        QVERIFY2(outcome.status == 2 && outcome.output.contains(message), qPrintable(outcome.output));
    }
};

const Registration<ProgramTest> programTest;

} // namespace backstep::test

#include "ProgramTest.moc"
