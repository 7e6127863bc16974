#include "core/base/Files.h"
#include "tests/app/Program.h"
#include "tests/support/Suite.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>

namespace backstep::test {

/// What the commands do to the user's files, and what they say about them.
class OwnFilesTest : public QObject {
    Q_OBJECT

    QString path(const QString& name) const { return m_folder->filePath(name); }
    std::string contentsOf(const QString& name) const { return readFile(path(name).toStdString()); }

    QString write(const QString& name, std::string_view contents) const
    {
        writeFileAtomically(path(name).toStdString(), contents);
        return path(name);
    }

    /// A word that begins with @, or has =@, names a file in the folder.
    Outcome run(QString line) const { return runBackstep(line.replace('@', m_folder->path() + '/').split(' ')); }

    std::optional<QTemporaryDir> m_folder;

private slots:
    void init()
    {
        m_folder.emplace();
        write("m.bir", "graph(%x: f32[2], %y: f32[2], param %w = f32[2]{1, 2}) { return mul(add(%x, %y), %w) }");
        write("t.csv", "x,y\n1,2\n3,4\n");
        write("both.bir", "graph(%x = f32[2]{1, 3}, %y = f32[2]{2, 4}) { return %x, %y }");
        write("x.bir", "graph(%x = f32[2]{1, 3}) { return %x }");
    }

    void noOutputReplacesAnInput_data()
    {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("input");
        const auto row = [](const char* line, const char* input) { QTest::newRow(line) << line << input; };
        row("grad @m.bir --inputs @in.npz --out @./in.npz", "in.npz");
        row("run @m.bir --inputs @in.npz --out @soft.npz", "in.npz");
        row("run @m.bir --inputs @soft.npz --out @in.npz", "in.npz");
        row("run @m.bir --inputs @in.npz --out @hard.npz", "in.npz");
        row("run @m.bir --input x=@in.npz --out @in.npz", "in.npz");
        row("grad @m.bir --parameters @w.npz --out @w.npz", "w.npz");
        row("grad @m.bir --inputs @t.csv:x,y --per-iteration @t.csv", "t.csv");
        row("grad @m.bir --per-iteration @m.bir", "m.bir");
        row("grad @m.bir --plot @model.svg", "m.bir");
        row("render @m.bir --out @model.svg", "m.bir");
        row("convert @m.bir --out @model.onnx", "m.bir");
        row("train @m.bir --data @t.csv --log @t.csv", "t.csv");
        row("train @m.bir --data @in.npz --out @in.npz", "in.npz");
        row("debug @m.bir --inputs @in.npz -x @save.txt", "in.npz");
        row("debug @m.bir -x @save.txt", "save.txt");
    }
    void noOutputReplacesAnInput()
    {
        QFETCH(const QString, line);
        QFETCH(const QString, input);
        QCOMPARE(run("run @both.bir --out @in.npz").status, 0);
        QCOMPARE(run("grad @m.bir --wrt w --out @w.npz").status, 0);
        write("save.txt", QString("save w %1\n").arg(path(input == "in.npz" ? input : "script.npy")).toStdString());
        for (const auto& [link, target] : {std::pair("soft.npz", "in.npz"),
                                           {"model.svg", "m.bir"},
                                           {"model.onnx", "m.bir"},
                                           {"script.npy", "save.txt"}})
            QVERIFY(QFile::link(target, path(link)));
        std::filesystem::create_hard_link(path("in.npz").toStdString(), path("hard.npz").toStdString());

        const std::string before = contentsOf(input);
        const Outcome outcome = run(line);
        QVERIFY2(outcome.status == 2 && outcome.err.contains("that would replace"), qPrintable(outcome.err));
        QCOMPARE(contentsOf(input), before);
    }

    void anInputGivesWayToANewerVersionOfItself()
    {
        QCOMPARE(run("convert @m.bir --out @m.bir").status, 0);
        QCOMPARE(run("convert @m.bir --out @p.backstep").status, 0);
        QCOMPARE(run("convert @p.backstep --input x=[1,2] --out @p.backstep").status, 0);
        QCOMPARE(run("train @m.bir --data @t.csv --out @w.npz").status, 0);
        const std::string before = contentsOf("w.npz");
        QCOMPARE(run("train @m.bir --data @t.csv --parameters @w.npz --out @w.npz").status, 0);
        QVERIFY(contentsOf("w.npz") != before);
        write("again.txt", QString("save w %1\nset w = %1\nsave w %1\n").arg(path("w.npy")).toStdString());
        QCOMPARE(run("debug @m.bir -x @again.txt").status, 0);
    }

    void twoOutputsAreNotOneFile()
    {
        QVERIFY(run("grad @m.bir --out @g.npz --per-iteration @./g.npz").err.contains("the same file"));
        QVERIFY(!QFile::exists(path("g.npz")));
    }

    void aFileOfInputsLeavesNoneOut()
    {
        QCOMPARE(run("run @x.bir --out @x.npz").status, 0);
        for (const char* command : {"run", "diagnose", "compare", "convert --out @p.backstep"}) {
            const Outcome outcome = run(QString(command) + " @m.bir --inputs @x.npz");
            QVERIFY2(outcome.status == 2 && outcome.err.contains("nothing for the input 'y'"), qPrintable(outcome.err));
        }
        QCOMPARE(run("run @m.bir --inputs @x.npz --input y=zeros").status, 0);
        QCOMPARE(run("run @both.bir --inputs @x.npz").status, 0);
    }

    void theVerdictNamesMadeUpInputs()
    {
        write("diagnose.txt", "diagnose\n");
        for (const QString command : {"diagnose", "compare", "debug -x @diagnose.txt"}) {
            QVERIFY(run(command + " @m.bir --input x=ones").out.contains("made-up inputs: 'y' is random"));
            QVERIFY(!run(command + " @m.bir --inputs @t.csv").out.contains("made-up"));
        }
        for (const QString command : {"diagnose", "compare"})
            QCOMPARE(run(command + " @m.bir --json").json()["made_up_inputs"].toArray(), (QJsonArray{"x", "y"}));
    }

    void everyNoticeIsInTheJson()
    {
        for (const QString line : {"run @m.bir", "grad @m.bir", "debug @m.bir", "compare @m.bir @m.bir",
                                   "train @m.bir --steps 1", "run @m.bir --loss absent --out @m.bir/x.npz"}) {
            const Outcome outcome = run(line + " --json");
            QJsonArray printed;
            for (const QString& text : outcome.err.split('\n').filter("note: "))
                printed.append(text.section(' ', 1));
            QVERIFY2(!printed.isEmpty(), qPrintable(line));
            QCOMPARE(outcome.json()["notices"].toArray(), printed);
        }
        for (const QString line : {"examples", "ops", "print @m.bir", "run @absent.bir", "nonsense"})
            QCOMPARE(run(line + " --json").json()["notices"], QJsonValue(QJsonArray()));
    }

    void anExportTellsNothingOfTheMachine()
    {
        write("at.bir", R"(graph(%x: f32[]) {
            %a = exp(%x) at "/home/ann/net.py":1
            %b = exp(%a) at "C:\\Users\\ann\\cell.py":2
            %c = exp(%b) at "../../ann/loss.py":3
            %d = exp(%c) at "models/head.py":4
            return %d
        })");
        QCOMPARE(run("convert @at.bir --out @at.onnx").status, 0);
        QVERIFY(contentsOf("at.onnx").find("ann") == std::string::npos);
        const QString text = run("print @at.onnx").out;
        for (const char* place : {"\"net.py\":1", "\"cell.py\":2", "\"loss.py\":3", "\"models/head.py\":4"})
            QVERIFY2(text.contains(place), qPrintable(text));
    }
};

const Registration<OwnFilesTest> ownFilesTest;

} // namespace backstep::test

#include "OwnFilesTest.moc"
