#include "core/base/Files.h"
#include "core/formats/Model.h"
#include "core/project/file/ProjectFile.h"
#include "tests/window/User.h"
#include "ui/canvas/GraphView.h"

#include <QDir>
#include <QLineEdit>
#include <QToolButton>
#include <QTreeWidget>

namespace backstep::test {
namespace {

/// Takes a sign change out of the loop of growth.bir.
void removeFlip(User& user)
{
    user.clickOnCanvas("flip");
    user.press({"Shift+Del"});
}

std::ptrdiff_t autosavedCopies()
{
    std::error_code absent;
    return std::ranges::count(std::filesystem::recursive_directory_iterator(ui::ProjectFiles::autosaveFolder(), absent),
                              projectExtension, [](const auto& entry) { return entry.path().extension(); });
}

} // namespace

class FilesTest : public QObject {
    Q_OBJECT

private slots:
    void aProjectRestoresEverything()
    {
        User user(windowModel("growth"), "cpu", {"n=3"});
        for (const char* line : {"break flop if trip == 2", "watch flipped"})
            user.command(line);
        user.choose("lossChooser", "half");
        user.canvas().camera().fit();
        const QPoint held = user.canvas().nodeRect(user.nodeId("half")).center();
        user.drag(held, held + QPoint(0, 90));
        const auto drop = [&] {
            user.canvas().camera().setZoom(1);
            return user.canvas().nodeRect(user.nodeId("half")).y() - user.canvas().nodeRect(user.nodeId("loss")).y();
        };
        const int dropBefore = drop();
        QVERIFY(user.window().isWindowModified());
        user.press({"Ctrl+S"});
        user.answerFileDialog("grown");
        QVERIFY(!user.window().isWindowModified());
        QVERIFY(user.window().windowTitle().startsWith("grown.backstep"));

        user.relaunch();
        user.clickRow(user.find<QTreeWidget>("recent"), 0);
        QVERIFY(dropBefore > 30 && std::abs(drop() - dropBefore) <= 1);
        QCOMPARE(user.workspace().state().watches, std::set{user.valueId("flipped")});
        user.press({"F5"});
        QCOMPARE(user.place(), "forward 2 flop");
        // Of 2 * rate^3.
        QCOMPARE(user.gradientOf("rate"), std::vector<double>{24});
    }

    void whatIsBeingTypedIsSavedUnlessGivenUp()
    {
        User user(windowModel("growth"));
        user.press({"Ctrl+S"});
        const std::string file = user.answerFileDialog("typed.backstep").toStdString();
        const auto typeName = [&](const QString& name) {
            auto& field = user.find<QLineEdit>("name", "inspector");
            field.setFocus();
            field.selectAll();
            QTest::keyClicks(&field, name);
        };
        user.search("flip");
        typeName("turn");
        user.press({"Ctrl+S"});
        QVERIFY(openProject(file).graph->findNode("turn"));
        typeName("twist");
        user.press({"Esc"});
        QVERIFY(user.graph().findNode("turn") && !user.window().isWindowModified());
    }

    void unsavedWorkIsAskedAbout()
    {
        User user(windowModel("growth"));
        removeFlip(user);
        for (const char* keys : {"Ctrl+N", "Ctrl+R", "Ctrl+W"}) {
            user.press({keys});
            user.answerPrompt("Cancel");
            QVERIFY(user.window().isVisible() && user.graph().findNode("flop") && !user.graph().findNode("flip"));
        }
        user.drop({windowModel("growth")});
        user.answerPrompt("Discard");
        QVERIFY(user.graph().findNode("flip"));

        removeFlip(user);
        user.press({"Ctrl+W"});
        user.answerPrompt("Save");
        const QString saved = user.answerFileDialog("kept.backstep");
        QVERIFY(!user.window().isVisible());
        QVERIFY(!openProject(saved.toStdString()).graph->findNode("flip"));
    }

    void aFailedSaveLosesNothing()
    {
        User user(windowModel("growth"));
        QVERIFY(QDir(user.path({})).mkdir("removable"));
        user.press({"Ctrl+S"});
        user.answerFileDialog("removable/a.onnx");
        QVERIFY2(user.notice("error").contains("Export"), qPrintable(user.notice("error")));
        user.press({"Ctrl+S"});
        user.answerFileDialog("removable/a.backstep");
        removeFlip(user);
        QVERIFY(QDir(user.path("removable")).removeRecursively());

        user.press({"Ctrl+W"});
        user.answerPrompt("Save");
        QVERIFY2(user.notice("error").contains("a.backstep"), qPrintable(user.notice("error")));
        QVERIFY(user.window().isVisible() && user.window().isWindowModified());
        user.press({"Ctrl+Shift+S"});
        QVERIFY(!openProject(user.answerFileDialog("b.backstep").toStdString()).graph->findNode("flip"));
        QCOMPARE(user.notice("error"), "");
    }

    void workIsRecoveredAfterACrashAlone()
    {
        const std::filesystem::path folder = ui::ProjectFiles::autosaveFolder();
        const QTemporaryDir asTheCrashLeftIt;
        const auto copy = [](const std::filesystem::path& from, const std::filesystem::path& to) {
            std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
        };
        {
            User working(windowModel("growth"));
            removeFlip(working);
            QTRY_COMPARE_WITH_TIMEOUT(autosavedCopies(), 1, 60'000);
            working.settle();
            QVERIFY(!User().find<QToolButton>("recover").isVisible());
            copy(folder, asTheCrashLeftIt.path().toStdString());
        }
        QCOMPARE(autosavedCopies(), 0);
        copy(asTheCrashLeftIt.path().toStdString(), folder);

        User user;
        user.clickButton("recover");
        QVERIFY(user.graph().findNode("flop") && !user.graph().findNode("flip"));
        QVERIFY(user.window().isWindowModified());
        QCOMPARE(autosavedCopies(), 1);
        user.press({"Ctrl+S"});
        user.answerFileDialog("recovered");
        QCOMPARE(autosavedCopies(), 0);
    }

    void exportsSayWhatTheyCannotKeep()
    {
        User user;
        writeFileAtomically(user.path("cut.bir").toStdString(), "graph(%x = 2.0) { return mul(%x, detach(%x)) }");
        user.drop({user.path("cut.bir")});
        user.search("As ONNX");
        QVERIFY(loadModel(user.answerFileDialog("cut.onnx").toStdString())->findValue("x"));
        QVERIFY2(user.notice("exported").contains("detach"), qPrintable(user.notice("exported")));
        user.search("As Graph Text");
        QVERIFY(loadModel(user.answerFileDialog("copy.bir").toStdString())->findNode("detach"));
        QVERIFY(!user.notice("exported").contains("detach"));
    }
};

const Registration<FilesTest> filesTest;

} // namespace backstep::test

#include "FilesTest.moc"
