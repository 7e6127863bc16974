#include "ui/training/TrainingPanel.h"

#include "core/formats/arrays/Arrays.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QButtonGroup>
#include <QFileInfo>
#include <QInputDialog>
#include <QLineEdit>
#include <QMenu>

namespace backstep::ui {
namespace {

const QStringList optimizerTitles{"SGD", "Adam", "AdamW"};

/// A decimal comma is taken too.
double typedNumber(QString text, const char* what)
{
    bool isNumber = false;
    const double number = text.replace(',', '.').toDouble(&isNumber);
    if (!isNumber || !std::isfinite(number) || number < 0)
        fail("'{}' cannot be the {}", text.toStdString(), what);
    return number;
}

QLineEdit* addNumberField(QBoxLayout& row, const QString& label, const char* name, const QString& toolTip)
{
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setProperty("role", "property");
    field->setFixedWidth(64);
    field->setToolTip(toolTip);
    row.addWidget(makeLabel(label, "muted"));
    row.addWidget(field);
    return field;
}

} // namespace

TrainingPanel::TrainingPanel(Editor& editor)
    : m_editor(editor),
      m_run(editor),
      m_toggle(makeButton(tr("Train"), "secondary")),
      m_oneStep(makeButton(tr("One step"), "segment")),
      m_settings(makeChooser([this](QMenu& menu) { fillSettingsMenu(menu); })),
      m_status(new ElidedLabel("muted")),
      m_loss(new TrainingPlot),
      m_detail(new TrainingPlot)
{
    QHBoxLayout* controls = makeRow({m_toggle, m_oneStep}, {10, 0, 8, 2}, 6);
    auto* plots = new QHBoxLayout;
    QHBoxLayout* bottom = makeRow({}, {10, 0, 8, 4});
    addControls(*controls);
    m_loss->setObjectName("lossPlot");
    m_detail->setObjectName("detailPlot");
    plots->addWidget(m_loss, 2);
    plots->addWidget(m_detail, 3);
    m_status->setObjectName("trainingStatus");
    bottom->addWidget(m_status, 1);
    addViews(*bottom);
    QVBoxLayout* column = makeColumn(this);
    column->addLayout(controls);
    column->addLayout(plots, 1);
    column->addLayout(bottom);

    connect(&editor, &Editor::begun, this, [this] {
        m_options = {};
        m_state.reset();
        chooseData({});
    });
    connect(&editor, &Editor::changed, this, &TrainingPanel::followProject);
    connect(&m_run, &TrainingRun::changed, this, &TrainingPanel::refresh);
    connect(&Theme::instance(), &Theme::changed, this, &TrainingPanel::refresh);
}

void TrainingPanel::addControls(QBoxLayout& row)
{
    m_toggle->setObjectName("train");
    m_toggle->setMinimumWidth(64);
    m_oneStep->setObjectName("oneStep");
    m_settings->setObjectName("trainingSettings");
    m_rate = addNumberField(row, tr("Rate"), "rate", tr("The learning rate. A change takes effect at once."));
    m_until = addNumberField(row, tr("Until"), "until", tr("Pause before this step"));
    m_until->setPlaceholderText(tr("paused"));
    row.addWidget(m_settings);
    row.addStretch();
    connect(m_toggle, &QToolButton::clicked, this, &TrainingPanel::toggle);
    connect(m_oneStep, &QToolButton::clicked, this,
            [this] { m_editor.workspace().attempt([&] { start(m_run.stepsMade() + 1); }); });
    connect(m_rate, &QLineEdit::editingFinished, this, [this] { m_editor.workspace().attempt([&] { takeRate(); }); });
}

void TrainingPanel::addViews(QBoxLayout& row)
{
    using enum TrainingPlot::Subject;
    auto* group = new QButtonGroup(this);
    for (const auto& [subject, name, title] : {std::tuple{Gradients, "byGradient", tr("Gradients")},
                                               {Updates, "byUpdate", tr("Updates")},
                                               {Trips, "byTrip", tr("Trips")}}) {
        QToolButton* button = makeButton(title, "segment");
        button->setObjectName(name);
        button->setCheckable(true);
        button->setChecked(subject == m_subject);
        group->addButton(button, static_cast<int>(subject));
        row.addWidget(button);
    }
    connect(group, &QButtonGroup::idClicked, this, [this](int id) {
        m_subject = static_cast<TrainingPlot::Subject>(id);
        refresh();
    });
}

void TrainingPanel::addDataChoices(QMenu& menu)
{
    using Criterion = TrainingOptions::Criterion;
    menu.addAction(tr("Choose data…"), this, [this] {
        askFileToOpen(window(), tr("Data to train on"), {tr("Arrays and tables (*.npz *.safetensors *.csv *.tsv)")},
                      [this](const QString& path) { m_editor.workspace().attempt([&] { chooseData(path); }); });
    });
    menu.addAction(tr("Use the model's own inputs"), this, [this] {
        chooseData({});
        m_data.mayBeNew = m_data.allowsExamples = true;
    });
    if (m_data.file.isEmpty())
        return;
    if (m_run.stepsMade() > 0)
        addMenuChoice(menu, tr("Go on with other data"), m_data.mayBeNew,
                      [this] { m_data.mayBeNew = !m_data.mayBeNew; });
    askNumber(menu, tr("Batch size (0 for the default)"), static_cast<double>(m_options.batchSize.value_or(0)),
              [this](double size) {
                  m_options.batchSize =
                      size > 0 ? std::optional<std::int64_t>(std::llround(std::clamp(size, 1.0, 1e15))) : std::nullopt;
              });
    addMenuChoice(menu, tr("Shuffle"), m_options.shuffles, [this] { m_options.shuffles = !m_options.shuffles; });
    QMenu* criteria = menu.addMenu(tr("Criterion"));
    const auto addCriterion = [&](const QString& text, Criterion criterion, const std::string& target) {
        addMenuChoice(*criteria, text, m_options.criterion == criterion && m_options.target == target,
                      [this, criterion, target] {
                          m_options.criterion = criterion;
                          m_options.target = target;
                      });
    };
    addCriterion(tr("The model's own loss"), Criterion::None, {});
    for (const QString& array : m_arrays) {
        addCriterion(tr("Squared error from %1").arg(array), Criterion::MeanSquaredError, array.toStdString());
        addCriterion(tr("Cross-entropy with %1").arg(array), Criterion::CrossEntropy, array.toStdString());
    }
}

void TrainingPanel::fillSettingsMenu(QMenu& menu)
{
    using Optimizer = TrainingOptions::Optimizer;
    addDataChoices(menu);
    menu.addSeparator();
    for (const Optimizer optimizer : {Optimizer::Sgd, Optimizer::Adam, Optimizer::AdamW}) {
        addMenuChoice(menu, optimizerTitles[static_cast<int>(optimizer)], m_options.optimizer == optimizer,
                      [this, optimizer] {
                          m_options.optimizer = optimizer;
                          m_options.momentum = optimizer == Optimizer::Sgd ? m_options.momentum : 0;
                          refresh();
                      });
    }
    menu.addSeparator();
    if (m_options.optimizer == Optimizer::Sgd)
        askNumber(menu, tr("Momentum"), m_options.momentum, [this](double momentum) { m_options.momentum = momentum; });
    askNumber(menu, tr("Weight decay"), m_options.weightDecayOrDefault(),
              [this](double decay) { m_options.weightDecay = decay; });
    askNumber(menu, tr("Clip the gradient's norm at (0 for never)"), m_options.clipNorm.value_or(0),
              [this](double norm) { m_options.clipNorm = norm > 0 ? std::optional(norm) : std::nullopt; });
}

void TrainingPanel::askNumber(QMenu& menu, const QString& title, double value, const std::function<void(double)>& take)
{
    menu.addAction(QString("%1: %2…").arg(title).arg(value), this, [this, title, value, take] {
        auto* dialog = new QInputDialog(window());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setWindowTitle(tr("Training"));
        dialog->setLabelText(title);
        dialog->setTextValue(QString::number(value));
        connect(dialog, &QInputDialog::textValueSelected, this, [this, take](const QString& text) {
            m_editor.workspace().attempt([&] { take(typedNumber(text, "setting")); });
            refresh();
        });
        dialog->open();
    });
}

void TrainingPanel::chooseData(const QString& path)
{
    m_arrays = path.isEmpty() ? QStringList() : toQStrings(readArrayNames(path.toStdString()));
    // Whoever has just trained the model, and then chooses a file, means to change the data.
    m_data = {.file = path, .mayBeNew = !path.isEmpty() && !m_run.curves().points().empty()};
    refresh();
}

void TrainingPanel::takeRate()
{
    m_options.rate = typedNumber(m_rate->text(), "learning rate");
    m_run.setRate(m_options.rate);
}

void TrainingPanel::toggle()
{
    if (m_run.isRunning()) {
        m_run.pause();
        return;
    }
    m_editor.workspace().attempt([&] {
        const QString until = m_until->text().remove(',').trimmed();
        const std::int64_t end =
            until.isEmpty() ? 0 : std::llround(std::min(typedNumber(until, "step to pause before"), 1e18));
        start(end > m_run.stepsMade() ? end : std::numeric_limits<std::int64_t>::max());
    });
}

void TrainingPanel::start(std::int64_t endStep)
{
    takeRate();
    m_run.start(m_options, m_data, endStep);
}

void TrainingPanel::followProject()
{
    const auto& state = m_editor.project().training;
    if (std::exchange(m_state, state) != state && state) {
        m_options = state->options;
        m_data.mayBeNew = false;
    }
    if (!m_rate->hasFocus())
        m_rate->setText(QString::number(m_options.rate));
    refresh();
}

void TrainingPanel::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    refresh();
}

void TrainingPanel::resizeEvent(QResizeEvent* event)
{
    QWidget::resizeEvent(event);
    refresh();
}

void TrainingPanel::refresh()
{
    if (!isVisible())
        return;
    const bool isRunning = m_run.isRunning();
    m_toggle->setText(isRunning ? tr("Pause") : m_run.stepsMade() > 0 ? tr("Go on") : tr("Train"));
    m_oneStep->setEnabled(!isRunning);
    m_settings->setEnabled(!isRunning);
    const QString source = m_data.file.isEmpty()
                               ? tr("no data")
                               : fontMetrics().elidedText(QFileInfo(m_data.file).fileName(), Qt::ElideMiddle, 110);
    m_settings->setText(withoutMnemonics(optimizerTitles[static_cast<int>(m_options.optimizer)] + ", " + source));

    const std::vector<TrainingCurves::Point>& points = m_run.curves().points();
    const QString step = formatCount(m_run.stepsMade());
    const QString loss = points.empty() ? QString() : tr(", loss %1").arg(formatNumber(points.back().loss, 4));
    if (m_run.isAtBadStep())
        m_status->setText(tr("Step %1 is not finite. It is in the debugger.").arg(step));
    else if (isRunning)
        m_status->setText(tr("Step %1%2").arg(step, loss));
    else
        m_status->setText(m_editor.project().training ? tr("Step %1 is in the debugger%2").arg(step, loss)
                                                      : tr("Pause on any step to debug it."));
    setRole(*m_status, m_run.isAtBadStep() ? "fault" : "muted");
    m_settings->setToolTip(
        plainToolTip((QStringList{tr("The data, the criterion and the optimiser")} + m_run.notices()).join('\n')));
    m_loss->plot(TrainingPlot::Subject::Loss, m_run.curves(), m_run.trained());
    m_detail->plot(m_subject, m_run.curves(), m_run.trained());
}

} // namespace backstep::ui
