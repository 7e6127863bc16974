#include "ui/inspector/TensorView.h"

#include "core/formats/arrays/Arrays.h"
#include "ui/inspector/Charts.h"
#include "ui/inspector/Facts.h"
#include "ui/inspector/SliceChooser.h"
#include "ui/inspector/SliceTable.h"
#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QSpinBox>

namespace backstep::ui {
namespace {

QString describeNonFinite(const Summary& summary)
{
    QStringList parts;
    if (summary.nanCount > 0)
        parts.append(formatCount(summary.nanCount) + " NaN");
    if (summary.infCount > 0)
        parts.append(formatCount(summary.infCount) + " Inf");
    return parts.isEmpty() ? "0" : parts.join(", ");
}

void addLayoutFacts(std::vector<Facts::Fact>& facts, const Tensor& tensor, const StrideProperties& properties)
{
    Layout layout = tensor.layout();
    for (const Stride& entry : properties.entries.value_or(std::vector<Stride>()))
        layout.strides.at(entry.dimension.value_or(0)) = entry.stride.value_or(0);
    const QString order = layout.isRowMajor() ? QObject::tr("  row-major") : QString();
    facts.push_back({QObject::tr("strides"), QString::fromStdString(formatDims(layout.strides)) + order});
    facts.push_back({QObject::tr("stride properties"), QString::fromStdString(properties.toString())});
}

} // namespace

TensorView::TensorView(Workspace& workspace)
    : m_workspace(workspace),
      m_name(new ElidedLabel("heading")),
      m_type(makeLabel({}, "muted")),
      m_showValue(makeButton(tr("Value"), "segment")),
      m_showGradient(makeButton(tr("Gradient"), "segment")),
      m_element(new QSpinBox),
      m_watch(makeIconButton("watch", tr("Watch: plot its norm on every trip"))),
      m_export(makeIconButton("export", tr("Export as .npy, .npz or .safetensors"))),
      m_absence(makeParagraph({}, "muted")),
      m_contents(new QWidget),
      m_sliceChooser(new SliceChooser),
      m_table(new SliceTable),
      m_heatMap(new HeatMap),
      m_facts(new Facts),
      m_histogram(new HistogramView)
{
    makeColumn(m_contents, {}, 10, {m_sliceChooser, m_table, m_heatMap, m_facts, m_histogram});
    QVBoxLayout* column = makeColumn(this, {}, 8);
    column->addLayout(makeHeading());
    column->addLayout(makeSwitch());
    column->addWidget(m_absence);
    column->addWidget(m_contents);
    m_contents->hide();
    m_absence->setObjectName("absence");
    m_facts->setObjectName("statistics");
    m_heatMap->setToolTip(tr("The whole slice. Click to go there in the table."));

    connect(m_sliceChooser, &SliceChooser::changed, this, &TensorView::showSlice);
    connect(m_heatMap, &HeatMap::elementPicked, m_table, &SliceTable::reveal);
    connect(m_table, &SliceTable::copyRefused, this,
            [this] { m_workspace.reportFailure(tr("That is too much to copy. Export the tensor instead.")); });
}

QLayout* TensorView::makeHeading()
{
    m_name->setObjectName("valueName");
    m_export->setObjectName("export");
    m_watch->setObjectName("watch");
    connect(m_watch, &QToolButton::clicked, this, [this] { m_workspace.debugger().toggleWatch(m_value.value_or(0)); });
    connect(m_export, &QToolButton::clicked, this, &TensorView::exportArrays);
    return makeRow({m_name, m_type, nullptr, m_watch, m_export}, {}, 6);
}

QLayout* TensorView::makeSwitch()
{
    for (QToolButton* button : {m_showValue, m_showGradient}) {
        button->setCheckable(true);
        button->setAutoExclusive(true);
        connect(button, &QToolButton::clicked, this, &TensorView::read);
    }
    m_showValue->setChecked(true);
    m_showValue->setObjectName("showValue");
    m_showGradient->setObjectName("showGradient");
    m_element->setObjectName("element");
    m_element->setPrefix(tr("element "));
    m_element->hide();
    connect(m_element, &QSpinBox::valueChanged, this, &TensorView::read);
    return makeRow({m_showValue, m_showGradient, nullptr, m_element}, {}, 4);
}

Pass TensorView::pass() const
{
    return m_showGradient->isChecked() ? Pass::Backward : Pass::Forward;
}

void TensorView::setValue(std::optional<ValueId> value)
{
    m_value = value;
    setVisible(value.has_value());
    // Entering a pass switches to what it computes, values or gradients. Within a pass, the user's choice stays.
    const Snapshot* snapshot = m_workspace.snapshot();
    if (snapshot && std::exchange(m_lastPass, snapshot->position.localPass()) != snapshot->position.localPass())
        (m_lastPass == Pass::Forward ? m_showValue : m_showGradient)->setChecked(true);
    read();
}

void TensorView::read()
{
    const int request = ++m_requests;
    if (!m_value) {
        m_reading = {};
        return;
    }
    if (!m_workspace.snapshot()) {
        display({.absence = tr("The model is not running.")});
        return;
    }
    const auto look = [this, request, value = *m_value, wanted = pass(),
                       element = m_element->value()](Session& session) {
        return [this, request, reading = Reading::of(session, value, wanted, element)] {
            if (request == m_requests)
                display(reading);
        };
    };
    m_workspace.worker().read(Engine::Kind::ReadTensor, look);
}

void TensorView::display(Reading reading)
{
    m_reading = std::move(reading);
    const Value& value = *m_workspace.graph()->value(m_value.value_or(0));
    const Tensor& tensor = m_reading.tensor;
    const bool isWatched = m_workspace.state().watches.contains(value.id());
    m_name->setText(m_workspace.names().value(value));
    m_type->setText(tensor.defined() ? QString::fromStdString(formatType(tensor.dtype(), tensor.sizes()))
                                     : describeType(m_workspace.preparation().inference.get(), nullptr, value));
    m_watch->setIcon(themedIcon("watch", isWatched ? &Colors::accent : &Colors::mutedText));
    m_watch->setVisible(m_workspace.snapshot() && !enclosingLoops(*value.node()->block()).empty());
    m_export->setEnabled(tensor.defined());

    const std::int64_t length = m_reading.list ? m_reading.list->size() : 0;
    m_element->setVisible(length > 0);
    if (length > 0) {
        const QSignalBlocker blocker(m_element);
        m_element->setMaximum(static_cast<int>(length - 1));
        m_element->setSuffix(tr(" of %1").arg(length));
    }
    m_absence->setText(m_reading.absence);
    m_absence->setVisible(!tensor.defined());
    m_contents->setVisible(tensor.defined());
    if (!tensor.defined())
        return;
    m_sliceChooser->setSizes(tensor.sizes());
    showSlice();
    showFacts();
    m_histogram->setStatistics(m_reading.statistics, pass());
    m_histogram->setVisible(m_reading.statistics.histogram.size() > 1);
}

void TensorView::showSlice()
{
    const double scale = m_reading.scale();
    m_table->setSlice(m_reading.tensor, m_sliceChooser->slice(), scale);
    m_heatMap->setVisible(!m_table->showsAll());
    if (m_table->showsAll())
        return;
    m_workspace.worker().read(Engine::Kind::ReadSlice,
                              [this, scale, matrix = m_sliceChooser->slice().of(m_reading.tensor)](Session&) {
                                  return [this, scale, sizes = matrix.sizes().vec(),
                                          cells = shrinkMatrix(matrix, HeatMap::mostRows, HeatMap::mostColumns)] {
                                      m_heatMap->setCells(cells, sizes, scale);
                                  };
                              });
}

void TensorView::showFacts()
{
    const Statistics& statistics = m_reading.statistics;
    const Summary& summary = statistics.summary;
    const Tensor& tensor = m_reading.tensor;
    std::vector<Facts::Fact> facts;
    if (tensor.count() > 1 && statistics.finiteCount > 0) {
        const bool isOfMagnitudes = isComplex(tensor.dtype());
        facts = {
            {summary.isFinite() ? tr("norm") : tr("norm of the finite"), formatNumber(summary.norm, 4)},
            {isOfMagnitudes ? tr("range of abs") : tr("range"),
             formatNumber(summary.min) + " … " + formatNumber(summary.max)},
            {isOfMagnitudes ? tr("mean ± sd of abs") : tr("mean ± sd"),
             formatNumber(statistics.mean) + " ± " + formatNumber(statistics.deviation)},
            {tr("zeros"), tr("%1 of %2").arg(formatCount(statistics.zeroCount), formatCount(tensor.count()))},
        };
    }
    if (tensor.count() == 1 && summary.isFinite())
        facts.push_back({tr("in full"), m_table->model()->index(0, 0).data(Qt::EditRole).toString()});
    else
        facts.push_back({tr("non-finite"), describeNonFinite(summary), !summary.isFinite()});
    // The host's copy may have other strides than the device's tensor, so the layout is taken from the snapshot.
    const Snapshot& snapshot = *m_workspace.snapshot();
    const auto status = snapshot.values.find(m_value.value_or(0));
    if (tensor.rank() > 0 && pass() == Pass::Forward && status != snapshot.values.end() &&
        status->second.type.kind == Type::Kind::Tensor && status->second.type.sizes() == tensor.sizes().vec())
        addLayoutFacts(facts, tensor, status->second.type.strides);
    m_facts->setFacts(facts);
}

void TensorView::exportArrays()
{
    const std::string& name = m_workspace.graph()->value(m_value.value_or(0))->name();
    const NamedTensors arrays = m_reading.arrays(pass() == Pass::Forward ? name : "grad." + name);
    QStringList filters{tr("NumPy archive (*.npz)"), tr("Safetensors (*.safetensors)")};
    if (!m_reading.list)
        filters.prepend(tr("NumPy array (*.npy)"));
    askFileToSave(this, tr("Export the tensor"), filters, [this, arrays](const QString& path) {
        m_workspace.engine().submit(Engine::Kind::Edit, tr("Saving"),
                                    [arrays, path] { writeArrays(path.toStdString(), arrays); });
    });
}

} // namespace backstep::ui
