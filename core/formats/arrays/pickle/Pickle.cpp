#include "core/formats/arrays/pickle/Pickle.h"

#include "core/base/Limits.h"
#include "core/formats/arrays/ArrayEntry.h"
#include "core/formats/arrays/Elements.h"
#include "core/formats/arrays/pickle/Globals.h"

#include <bit>
#include <unordered_map>

namespace backstep::torch {
namespace {

class Unpickler {
public:
    Unpickler(std::string_view bytes, const StorageReader& readStorage, ForeignObjects foreign,
              std::deque<Pickled>& values)
        : m_rest(bytes),
          m_copyBudget(8 * std::ssize(bytes)),
          m_readStorage(readStorage),
          m_keepsForeign(foreign == ForeignObjects::Keep),
          m_values(values)
    {
    }

    const Pickled* run()
    {
        constexpr int stop = '.';
        for (int code = opcode(); code != stop; code = opcode()) {
            if (!readScalar(code) && !readContainer(code) && !readObject(code) && !readBookkeeping(code))
                fail("the pickle is damaged: it has the unknown instruction 0x{:02x}", code);
        }
        return pop();
    }

private:
    using Kind = Pickled::Kind;
    using Items = std::vector<const Pickled*>;

    std::string_view take(std::uint64_t size)
    {
        if (size > m_rest.size())
            fail("the pickle is cut short");
        const std::string_view taken = m_rest.substr(0, size);
        m_rest.remove_prefix(size);
        return taken;
    }
    std::uint64_t number(int size) { return decodeUnsigned(take(size)); }
    int opcode() { return static_cast<int>(number(1)); }
    std::string line()
    {
        std::string text(take(m_rest.find('\n')));
        take(1);
        return text;
    }
    std::int64_t signedNumber(std::uint64_t size)
    {
        // Only seeds of generators are wider, and nothing reads those.
        const std::string_view bytes = take(size).substr(0, 8);
        const std::size_t unusedBits = (64 - 8 * bytes.size()) % 64;
        return static_cast<std::int64_t>(decodeUnsigned(bytes) << unusedBits) >> unusedBits;
    }

    void push(Pickled value)
    {
        if (m_values.size() == limits::pickledValues)
            fail("the pickle has more than {} values, which is the limit", limits::pickledValues);
        m_stack.push_back(&m_values.emplace_back(std::move(value)));
    }
    void pushInteger(Kind kind, std::int64_t value) { push({.kind = kind, .integer = value}); }
    void pushText(int lengthSize) { push({.kind = Kind::String, .text = std::string(take(number(lengthSize)))}); }
    Pickled* top()
    {
        if (m_stack.size() <= (m_marks.empty() ? 0 : m_marks.back()))
            fail("the pickle is damaged: an instruction lacks its operand");
        return m_stack.back();
    }
    Pickled& top(Kind kind)
    {
        // A subclass of dict or list shows itself by the way it is filled.
        if (top()->isForeign && top()->kind != kind)
            *top() = {.kind = kind, .isForeign = true};
        if (top()->kind != kind)
            fail("the pickle is damaged: it has {} for {}", top()->describe(), Pickled{.kind = kind}.describe());
        return *top();
    }
    Pickled* pop()
    {
        Pickled* value = top();
        m_stack.pop_back();
        return value;
    }
    Items popLast(std::size_t count)
    {
        Items items(count);
        while (count > 0)
            items[--count] = pop();
        return items;
    }
    Items popToMark()
    {
        if (m_marks.empty())
            fail("the pickle is damaged: a mark is missing");
        Items items = popLast(m_stack.size() - m_marks.back());
        m_marks.pop_back();
        return items;
    }

    bool readScalar(int code)
    {
        switch (code) {
        case 'N': push({}); break;
        case 0x88: pushInteger(Kind::Bool, 1); break;
        case 0x89: pushInteger(Kind::Bool, 0); break;
        case 'K': pushInteger(Kind::Int, static_cast<std::int64_t>(number(1))); break;
        case 'M': pushInteger(Kind::Int, static_cast<std::int64_t>(number(2))); break;
        case 'J': pushInteger(Kind::Int, signedNumber(4)); break;
        case 0x8a: pushInteger(Kind::Int, signedNumber(number(1))); break;
        case 0x8b: pushInteger(Kind::Int, signedNumber(number(4))); break;
        case 'G': push({.kind = Kind::Float, .real = std::bit_cast<double>(decodeUnsigned(take(8), true))}); break;
        case 0x8c:
        case 'U':
        case 'C': pushText(1); break;
        case 'X':
        case 'T':
        case 'B': pushText(4); break;
        case 0x8d:
        case 0x8e:
        case 0x96: pushText(8); break;
        default: return false;
        }
        return true;
    }

    void appendItems(const Items& items)
    {
        Items& list = top(Kind::List).items;
        list.insert(list.end(), items.begin(), items.end());
    }
    void setItems(const Items& pairs)
    {
        Pickled& dict = top(Kind::Dict);
        for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
            dict.keys.push_back(pairs[index]);
            dict.items.push_back(pairs[index + 1]);
        }
    }
    bool readContainer(int code)
    {
        switch (code) {
        case ']':
        case 0x8f: push({.kind = Kind::List}); break;
        case '}': push({.kind = Kind::Dict}); break;
        case ')': push({.kind = Kind::Tuple}); break;
        case 0x91:
        case 't': push({.kind = Kind::Tuple, .items = popToMark()}); break;
        case 0x85:
        case 0x86:
        case 0x87: push({.kind = Kind::Tuple, .items = popLast(code - 0x84)}); break;
        case 'a': appendItems(popLast(1)); break;
        case 'e':
        case 0x90: appendItems(popToMark()); break;
        case 's': setItems(popLast(2)); break;
        case 'u': setItems(popToMark()); break;
        default: return false;
        }
        return true;
    }

    void pushGlobal(const std::string& module, const std::string& name)
    {
        if (!m_keepsForeign)
            requireKnownGlobal(module + '.' + name);
        push({.kind = Kind::Global, .text = module + '.' + name});
        chargeCopy(*top());
    }
    /// A short pickle could otherwise copy one long list again and again.
    void chargeCopy(const Pickled& value)
    {
        m_copyBudget -= std::ssize(value.items) + std::ssize(value.text);
        if (m_copyBudget < 0)
            fail("the pickle is damaged: it repeats itself without end");
    }
    /// `make` pushes a value, or throws where it would need Python.
    void pushOrKeepForeign(const std::function<void()>& make)
    {
        const auto keep = [&](const Error& error) {
            if (!m_keepsForeign)
                throw;
            push({.kind = Kind::Object, .text = error.what(), .isForeign = true});
        };
        try {
            make();
        } catch (const UnknownGlobal& error) {
            keep(error);
        } catch (const UnsupportedArray& error) {
            keep(error);
        }
    }
    void newObject(const Pickled& type, const Pickled& arguments)
    {
        if (type.kind == Kind::Global && type.text.starts_with("__torch__."))
            push({.kind = Kind::Object, .text = type.text});
        else if (m_keepsForeign && !arguments.items.empty()) // A named tuple, whose names are only in its class.
            push({.kind = Kind::Tuple, .items = arguments.items, .isForeign = true});
        else
            throw UnknownGlobal(type.text);
        chargeCopy(*top());
    }
    void reduce(const Items& given)
    {
        // The method of an object, say.
        if (given[0]->isForeign)
            throw UnsupportedArray(given[0]->text);
        const Items call = withStorageTyped(given);
        push(applyGlobal(*call[0], *call[1]));
        chargeCopy(*top());
    }
    void build(const Pickled& state)
    {
        // The attributes of anything else, such as the versions on a state dict, do not matter here.
        if (top()->kind != Kind::Object || (top()->isForeign && state.kind != Kind::Dict))
            return;
        if (state.kind != Kind::Dict)
            fail("the class {} is restored by code of its own (__setstate__), which is not supported", top()->text);
        chargeCopy(state);
        top()->keys = state.keys;
        top()->items = state.items;
    }
    void pushStorage(const Pickled& id)
    {
        const Items& parts = id.items;
        if (parts.size() < 5 || parts[0]->text != "storage" || parts[1]->kind != Kind::Global || !m_readStorage)
            fail("the pickle is damaged: it refers to something that is not a storage");
        const bool isTyped = parts[1]->text != "torch.storage.UntypedStorage";
        push({.kind = Kind::Storage,
              .text = parts[2]->text,
              .tensor = isTyped ? m_readStorage(parts[2]->text, parts[1]->text) : Tensor::full(DType::UInt8, {0}, 0)});
    }
    /// The newer dtypes have no storage class: the call that rebuilds the tensor names them.
    Items withStorageTyped(Items call)
    {
        constexpr std::size_t dtypePosition = 6;
        if (call[0]->text != untypedRebuilder || call[1]->items.size() <= dtypePosition || !m_readStorage)
            return call;
        chargeCopy(*call[1]);
        Items items = call[1]->items;
        items[0] = &m_values.emplace_back(
            Pickled{.kind = Kind::Storage, .tensor = m_readStorage(items[0]->text, items[dtypePosition]->text)});
        items.erase(items.begin() + dtypePosition);
        return {call[0], &m_values.emplace_back(Pickled{.kind = Kind::Tuple, .items = std::move(items)})};
    }
    bool readObject(int code)
    {
        switch (code) {
        case 'c': {
            const std::string module = line();
            pushGlobal(module, line());
            break;
        }
        case 0x93: {
            const Items parts = popLast(2);
            pushGlobal(parts[0]->text, parts[1]->text);
            break;
        }
        case 'R': pushOrKeepForeign([&] { reduce(popLast(2)); }); break;
        case 0x81:
        case 0x92: {
            const Items call = popLast(code == 0x81 ? 2 : 3);
            pushOrKeepForeign([&] { newObject(*call[0], *call[1]); });
            break;
        }
        case 'b': build(*pop()); break;
        case 'Q': pushOrKeepForeign([&] { pushStorage(*pop()); }); break;
        default: return false;
        }
        return true;
    }

    void recall(std::uint64_t key)
    {
        const auto found = m_memo.find(key);
        if (found == m_memo.end())
            fail("the pickle is damaged: it recalls a value that it never stored");
        m_stack.push_back(found->second);
    }
    bool readBookkeeping(int code)
    {
        switch (code) {
        case 0x80: take(1); break;
        case 0x95: take(8); break;
        case '(': m_marks.push_back(m_stack.size()); break;
        case '0': pop(); break;
        case '1': popToMark(); break;
        case 'q': m_memo[number(1)] = top(); break;
        case 'r': m_memo[number(4)] = top(); break;
        case 0x94: m_memo.emplace(m_memo.size(), top()); break;
        case 'h': recall(number(1)); break;
        case 'j': recall(number(4)); break;
        default: return false;
        }
        return true;
    }

    std::string_view m_rest;
    std::int64_t m_copyBudget;
    const StorageReader& m_readStorage;
    bool m_keepsForeign;
    std::deque<Pickled>& m_values;
    std::vector<Pickled*> m_stack;
    std::vector<std::size_t> m_marks;
    std::unordered_map<std::uint64_t, Pickled*> m_memo;
};

} // namespace

const Pickled* Pickled::find(std::string_view key) const
{
    for (std::size_t index = 0; index < keys.size(); ++index) {
        if (keys[index]->kind == Kind::String && keys[index]->text == key)
            return items[index];
    }
    return nullptr;
}

std::string_view Pickled::describe() const
{
    constexpr std::string_view names[] = {"None",    "a bool", "an int",   "a float",   "a string", "a list",
                                          "a tuple", "a dict", "a tensor", "a storage", "a class",  "an object"};
    return names[static_cast<int>(kind)];
}

Pickle::Pickle(std::string_view bytes, const StorageReader& readStorage, ForeignObjects foreign)
{
    m_root = Unpickler(bytes, readStorage, foreign, m_values).run();
}

} // namespace backstep::torch
