#include "ui/training/TrainingPanel.h"
#include "core/formats/arrays/Arrays.h"
#include "tests/window/User.h"

#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

namespace backstep::test {
namespace {

constexpr int trainingPatience = 60'000;

ui::TrainingRun& trainingOf(User& user)
{
    return user.find<ui::TrainingPanel>().run();
}

void awaitPause(User& user)
{
    QTRY_VERIFY_WITH_TIMEOUT(!trainingOf(user).isRunning(), trainingPatience);
    user.settle();
}

void trainUntil(User& user, int step)
{
    user.enter(user.find<QLineEdit>("until", "training"), QString::number(step));
    user.clickButton("train", "training");
    awaitPause(user);
}

std::vector<double> weightOf(User& user, const char* name)
{
    return user.graph().findValue(name)->stored()->tensor.toDoubles();
}

} // namespace

class TrainingPanelTest : public QObject {
    Q_OBJECT

private slots:
    void aBadStepPausesWhereTheNanIsBorn()
    {
        User user("example:diverging_filter");
        user.clickButton("train", "training");
        awaitPause(user);
        QVERIFY(user.find<QLabel>("trainingStatus").text().contains("not finite"));
        QCOMPARE(user.place(), "forward 0 spread");
        QCOMPARE_LT(weightOf(user, "variance").front(), 0.0);
        QCOMPARE(user.find<ui::TrainingPlot>("detailPlot").labels(), (QStringList{"gain", "variance"}));
        user.clickButton("byTrip", "training");
        QCOMPARE(user.find<ui::TrainingPlot>("detailPlot").labels(), QStringList{"steps"});
        user.press(QKeySequence::Undo);
        QCOMPARE(trainingOf(user).stepsMade(), 0);
        QCOMPARE_GT(weightOf(user, "variance").front(), 0.39);
    }

    void pausingAndChangingTheDeviceStillMatchesPyTorch()
    {
        const QString folder = BACKSTEP_TEST_DATA "/training/";
        const NamedTensors expected = readArrays((folder + "expected.npz").toStdString());
        User user(folder + "model.onnx");
        QVERIFY(QFile::copy(folder + "data.npz", user.path("data.npz")));
        user.choose("trainingSettings", "Choose data", "training");
        user.answerFileDialog("data.npz");
        user.choose("trainingSettings", "Shuffle", "training");
        user.enter(user.find<QLineEdit>("rate", "training"), "0,01");
        trainUntil(user, 20);

        // The debugger now holds step 20.
        user.press(Qt::Key_F5);
        QVERIFY(std::abs(user.workspace().snapshot()->values.at(user.valueId("loss")).summary->max -
                         findTensor(expected, "losses")->toDoubles()[20]) < 1e-3);

        user.choose("deviceChooser", "vulkan");
        user.clickButton("oneStep", "training");
        awaitPause(user);
        QCOMPARE(trainingOf(user).stepsMade(), 21);
        user.choose("deviceChooser", "cpu");
        trainUntil(user, 50);
        QCOMPARE(trainingOf(user).curves().points().size(), 50U);
        QVERIFY(std::ranges::equal(weightOf(user, "recur.weight"), findTensor(expected, "recur.weight")->toDoubles(),
                                   [](double found, double wanted) { return std::abs(found - wanted) < 1e-3; }));
    }

    void examplesAreNoDataAndStatisticsLastOverPauses()
    {
        const QString folder = BACKSTEP_TEST_DATA "/training/buffers/";
        User user(folder + "norms.pt2");
        trainUntil(user, 1);
        QVERIFY2(user.notice("error").contains("only the example"), qPrintable(user.notice("error")));
        QCOMPARE(trainingOf(user).stepsMade(), 0);

        QVERIFY(QFile::copy(folder + "data.npz", user.path("data.npz")));
        user.choose("trainingSettings", "Choose data", "training");
        user.answerFileDialog("data.npz");
        user.choose("trainingSettings", "Shuffle", "training");
        user.choose("trainingSettings", "SGD", "training");
        user.enter(user.find<QLineEdit>("rate", "training"), "0.05");
        trainUntil(user, 2);
        trainUntil(user, 6);
        const NamedTensors expected = readArrays((folder + "expected.npz").toStdString());
        QVERIFY(std::ranges::equal(weightOf(user, "twice.running_var"),
                                   findTensor(expected, "norms.pt2:twice.running_var")->toDoubles(),
                                   [](double found, double wanted) { return std::abs(found - wanted) < 1e-3; }));
    }

    void aNewRateTakesEffectAtOnce()
    {
        User user("example:trainable_rnn");
        user.clickButton("train", "training");
        QTRY_VERIFY_WITH_TIMEOUT(trainingOf(user).stepsMade() > 0, trainingPatience);
        user.enter(user.find<QLineEdit>("rate", "training"), "0");
        QTRY_COMPARE_WITH_TIMEOUT(trainingOf(user).curves().points().back().updateRatios.front(), 0.0,
                                  trainingPatience);
        user.clickButton("train", "training");
        awaitPause(user);
        QCOMPARE(user.find<QToolButton>("train").text(), "Go on");
    }
};

const Registration<TrainingPanelTest> trainingPanelTest;

} // namespace backstep::test

#include "TrainingPanelTest.moc"
