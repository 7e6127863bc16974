#include "ui/inspector/PropertyForm.h"

#include "core/ir/Text.h"
#include "ui/widgets/Style.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QGridLayout>
#include <QKeyEvent>
#include <QLineEdit>

namespace backstep::ui {

PropertyForm::PropertyForm(Editor& editor)
    : m_editor(editor), m_grid(new QGridLayout), m_mistake(makeParagraph({}, "fault"))
{
    m_mistake->setObjectName("mistake");
    m_grid->setHorizontalSpacing(10);
    m_grid->setVerticalSpacing(3);
    m_grid->setColumnMinimumWidth(0, 56);
    QVBoxLayout* column = makeColumn(this, {0, 4, 0, 4}, 4);
    column->addLayout(m_grid);
    column->addWidget(m_mistake);
    hide();
    connect(&editor, &Editor::changed, this, &PropertyForm::refresh);
    connect(&editor.workspace(), &Workspace::selectionChanged, this, &PropertyForm::refresh);
    connect(&editor.workspace(), &Workspace::preparationChanged, this, &PropertyForm::refresh);
}

bool PropertyForm::coversNode() const
{
    const Selection& selection = m_editor.workspace().selection();
    return selection.node && selection.others.empty();
}

void PropertyForm::refresh()
{
    const Workspace& workspace = m_editor.workspace();
    const bool isSameSelection = std::exchange(m_shown, workspace.selection()) == workspace.selection();
    m_properties = propertiesOf(m_editor.project(), m_shown, workspace.preparation().inference.get());
    while (m_rows.size() < m_properties.size())
        addRow();
    bool isTyping = false;
    for (std::size_t index = 0; index < m_rows.size(); ++index) {
        const auto& [label, field] = m_rows[index];
        const bool isUsed = index < m_properties.size();
        const Property property = isUsed ? m_properties[index] : Property();
        if (isSameSelection && field->isModified() && field->hasFocus() && field->objectName() == property.name) {
            isTyping = true;
            continue;
        }
        label->setText(label->fontMetrics().elidedText(property.name, Qt::ElideMiddle, 110));
        field->setObjectName(property.name);
        field->setAccessibleName(property.name);
        field->setText(property.text);
        field->setCursorPosition(0);
        field->setPlaceholderText(property.placeholder);
        label->setVisible(isUsed);
        field->setVisible(isUsed);
    }
    if (!isTyping)
        m_mistake->hide();
    setVisible(!m_properties.empty());
}

void PropertyForm::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Escape) {
        for (const Row& row : m_rows)
            row.field->setModified(false);
        refresh();
    }
    QWidget::keyPressEvent(event);
}

void PropertyForm::addRow()
{
    const int index = countOf(m_rows);
    const Row& row = m_rows.emplace_back(Row{makeLabel({}, "muted"), new QLineEdit});
    setRole(*row.field, "property");
    m_grid->addWidget(row.label, index, 0);
    m_grid->addWidget(row.field, index, 1);
    connect(row.field, &QLineEdit::editingFinished, this, [this, index] { commit(index); });
}

void PropertyForm::commit(int row)
{
    QLineEdit* field = m_rows[row].field;
    if (!field->isModified() || row >= countOf(m_properties) || field->text() == m_properties[row].text)
        return;
    field->setModified(false);
    try {
        m_editor.apply(m_properties[row].edit(field->text().trimmed().toStdString()), Editor::Selecting::Nothing);
    } catch (const Error& error) {
        const auto* inText = dynamic_cast<const TextError*>(&error);
        m_mistake->setText(asSentence(inText ? QString::fromStdString(inText->reason) : error.what()));
        m_mistake->show();
        field->setModified(true);
    }
}

} // namespace backstep::ui
