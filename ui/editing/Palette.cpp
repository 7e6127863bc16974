#include "ui/editing/Palette.h"

#include "core/ops/Operator.h"
#include "ui/canvas/GraphView.h"
#include "ui/theme/Format.h"
#include "ui/widgets/Icons.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"

#include <QLineEdit>
#include <QMimeData>

namespace backstep::ui {
namespace {

constexpr int operatorHelpRole = Qt::UserRole;

class OperatorTree : public QTreeWidget {
protected:
    QStringList mimeTypes() const override { return {canvas::NodeMimeType}; }

    QMimeData* mimeData(const QList<QTreeWidgetItem*>& items) const override
    {
        auto* dragged = new QMimeData;
        dragged->setData(canvas::NodeMimeType, items.front()->text(0).toUtf8());
        return dragged;
    }
};

QString signatureOf(const Operator& definition)
{
    QStringList ports;
    for (const Port& port : definition.inputs) {
        ports.append(QString::fromStdString(port.name) + (port.arity == Port::Arity::Optional   ? "?"
                                                          : port.arity == Port::Arity::Variadic ? "…"
                                                                                                : ""));
    }
    return '(' + ports.join(", ") + ')';
}

/// Lower is better.
int rankOfEntry(const QTreeWidgetItem& entry, const QString& typed)
{
    const QString name = entry.text(0);
    return name == typed ? 0 : name.startsWith(typed) ? 1 : name.contains(typed) ? 2 : 3;
}

} // namespace

Palette::Palette() : m_search(new QLineEdit), m_tree(new OperatorTree), m_help(makeParagraph({}, "muted"))
{
    m_search->setPlaceholderText(tr("Find an operator"));
    m_search->addAction(themedIcon("search", &Colors::mutedText), QLineEdit::LeadingPosition);
    setFocusProxy(m_search);
    setRole(*m_tree, "outline");
    m_tree->setHeaderHidden(true);
    m_tree->setIndentation(14);
    m_tree->setDragDropMode(QAbstractItemView::DragOnly);
    m_tree->setMinimumHeight(40);
    m_help->setContentsMargins(14, 0, 10, 6);
    m_help->hide();
    QVBoxLayout* column = makeColumn(this, {}, 4);
    column->addLayout(makeRow({m_search}, {10, 0, 10, 0}));
    column->addWidget(m_tree, 1);
    column->addWidget(m_help);

    addEntry(tr("data"), "input", {}, tr("An input of the model."));
    addEntry(tr("data"), "parameter", {}, tr("A weight, stored with the model."));
    addEntry(tr("data"), "constant", {}, tr("A number or a tensor, written out."));
    for (const bool isControl : {true, false}) {
        for (const Operator& definition : allOperators()) {
            if ((definition.family == "control") == isControl && definition.name != op::Constant) {
                addEntry(QString::fromStdString(definition.family), QString::fromStdString(definition.name),
                         signatureOf(definition), QString::fromStdString(definition.help));
            }
        }
    }
    filter();

    connect(m_search, &QLineEdit::textChanged, this, &Palette::filter);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { choose(m_tree->currentItem()); });
    connect(m_tree, &QTreeWidget::itemActivated, this, &Palette::choose);
    connect(m_tree, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        m_help->setText(item ? item->data(0, operatorHelpRole).toString() : QString());
        m_help->setVisible(!m_help->text().isEmpty());
    });
}

void Palette::addEntry(const QString& family, const QString& name, const QString& signature, const QString& help)
{
    QTreeWidgetItem* heading = m_tree->findItems(family, Qt::MatchExactly).value(0);
    if (!heading) {
        heading = new QTreeWidgetItem(m_tree, {family});
        heading->setFlags(Qt::ItemIsEnabled);
        heading->setFont(0, Theme::font(13, QFont::DemiBold));
    }
    auto* entry = new QTreeWidgetItem(heading, {name});
    const QString description = name + signature + '\n' + help;
    entry->setData(0, operatorHelpRole, description);
    entry->setToolTip(0, plainToolTip(description));
}

void Palette::filter()
{
    const QString typed = m_search->text().trimmed().toLower();
    const QStringList words = typed.split(' ', Qt::SkipEmptyParts);
    QTreeWidgetItem* best = nullptr;
    for (int family = 0; family < m_tree->topLevelItemCount(); ++family) {
        QTreeWidgetItem* heading = m_tree->topLevelItem(family);
        bool hasMatch = false;
        for (int index = 0; index < heading->childCount(); ++index) {
            QTreeWidgetItem* entry = heading->child(index);
            const QString known = (heading->text(0) + ' ' + entry->data(0, operatorHelpRole).toString()).toLower();
            entry->setHidden(!std::ranges::all_of(words, [&](const QString& word) { return known.contains(word); }));
            hasMatch = hasMatch || !entry->isHidden();
            if (!entry->isHidden() && (!best || rankOfEntry(*entry, typed) < rankOfEntry(*best, typed)))
                best = entry;
        }
        heading->setHidden(!hasMatch);
        heading->setExpanded(!words.isEmpty() || family == 0);
    }
    m_tree->setCurrentItem(words.isEmpty() ? nullptr : best);
}

void Palette::choose(const QTreeWidgetItem* item)
{
    if (item && item->parent())
        emit chosen(item->text(0));
}

} // namespace backstep::ui
