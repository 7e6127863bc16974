#include "tests/ops/Cases.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/ops/Operator.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <sstream>

namespace backstep::test {
namespace {

Tensors tensorsOf(const QJsonValue& list)
{
    Tensors tensors;
    for (const auto& text : list.toArray())
        tensors.push_back(text.isNull() ? Tensor() : parseTensor(text.toString().toStdString()));
    return tensors;
}

/// JSON does not tell 1 from 1.0, so `like` gives the type.
Attribute attributeOf(const QJsonValue& value, const Attribute& like)
{
    if (std::holds_alternative<std::int64_t>(like))
        return std::int64_t{value.toInteger()};
    if (std::holds_alternative<double>(like))
        return value.toDouble();
    if (std::holds_alternative<std::string>(like))
        return value.toString().toStdString();
    if (std::holds_alternative<Tensor>(like))
        return parseTensor(value.toString().toStdString());
    Dims integers;
    for (const auto& element : value.toArray())
        integers.push_back(element.toInteger());
    return integers;
}

OperatorCase parseCase(const QJsonObject& fields, const std::string& file, int line)
{
    OperatorCase parsed{.op = fields["op"].toString().toStdString(),
                        .inputs = tensorsOf(fields["inputs"]),
                        .outputs = tensorsOf(fields["outputs"]),
                        .gradients = tensorsOf(fields["gradients"]),
                        .isSmooth = fields["smooth"].toBool(),
                        .upstream = fields["upstream"].toString("1").toDouble(),
                        .file = file,
                        .line = line};
    if (fields.contains("moments"))
        parsed.moments = {fields["moments"][0].toDouble(), fields["moments"][1].toDouble()};
    const Operator* definition = findOperator(parsed.op);
    const QJsonObject attributes = fields["attributes"].toObject();
    if (definition) {
        for (const AttributeSpec& spec : definition->attributes) {
            if (const QJsonValue value = attributes[QString::fromStdString(spec.name)]; !value.isUndefined())
                parsed.attributes[spec.name] = attributeOf(value, spec.value);
        }
    }
    if (!definition || countOf(parsed.attributes) != attributes.size())
        fail("{}:{} has an unknown operator or attribute", file, line);
    return parsed;
}

} // namespace

const std::vector<OperatorCase>& recordedCases()
{
    static const std::vector<OperatorCase> cases = [] {
        std::vector<OperatorCase> parsed;
        for (const QFileInfo& record : QDir(BACKSTEP_TEST_DATA).entryInfoList({"operators*.jsonl"})) {
            const std::string file = record.filePath().toStdString();
            std::istringstream lines(readFile(file));
            int number = 0;
            for (std::string line; std::getline(lines, line);)
                parsed.push_back(parseCase(QJsonDocument::fromJson(line.c_str()).object(), file, ++number));
        }
        return parsed;
    }();
    return cases;
}

Tensor parseTensor(const std::string& text)
{
    QStringList words = QString::fromStdString(text).split(' ');
    const QString type = words.takeFirst();
    const std::optional<DType> dtype = parseDType(type.section('[', 0, 0).toStdString());
    if (!dtype)
        fail("'{}' is no tensor", text);
    Dims sizes;
    for (const QString& size : type.section('[', 1).chopped(1).split(',', Qt::SkipEmptyParts))
        sizes.push_back(size.toLongLong());
    if (isComplex(*dtype))
        sizes.push_back(2);
    std::vector<double> reals;
    Dims integers;
    for (std::int64_t position = 0; position < elementCount(sizes); ++position) {
        const QString& word = words.at(words.size() == 1 ? 0 : position);
        reals.push_back(std::strtod(qPrintable(word), nullptr));
        integers.push_back(word.toLongLong());
    }
    if (isComplex(*dtype))
        return Tensor::fromDoubles(realTypeOf(*dtype), sizes, reals).asComplex();
    return isFloat(*dtype) ? Tensor::fromDoubles(*dtype, sizes, reals) : Tensor::fromInts(*dtype, sizes, integers);
}

} // namespace backstep::test
