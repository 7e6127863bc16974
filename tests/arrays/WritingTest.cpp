#include "core/base/HeldSignals.h"
#include "tests/arrays/Scratch.h"
#include "tests/support/Suite.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace backstep::test {

class WritingTest : public QObject {
    Q_OBJECT

    /// The signal that ends a copy of this process which does `work`, or 0.
    static int signalThatEnds(const std::function<void()>& work)
    {
        const pid_t child = fork();
        if (child == 0) {
            for (const int signal : {SIGINT, SIGXFSZ})
                std::signal(signal, SIG_DFL);
            work();
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }

private slots:
    void aReadOnlyFileIsLeftAlone()
    {
        const Scratch scratch;
        const auto file = scratch.write("kept", "old");
        std::filesystem::permissions(file, std::filesystem::perms::owner_read);
        std::filesystem::create_symlink("kept", scratch.path("link"));
        VERIFY_ERROR(scratch.write("kept", "new"), "read-only");
        VERIFY_ERROR(requireWritable({{scratch.path("link")}}), "read-only");
        QCOMPARE(readFile(file), "old");
    }

    void aDanglingLinkIsWrittenThrough()
    {
        const Scratch scratch;
        std::filesystem::create_directory(scratch.path("far"));
        std::filesystem::create_symlink("far/second", scratch.path("first"));
        std::filesystem::create_symlink("file", scratch.path("far/second"));
        QVERIFY(std::filesystem::is_symlink(scratch.write("first", "new")));
        QCOMPARE(readFile(scratch.path("far/file")), "new");

        std::filesystem::create_symlink("round", scratch.path("round"));
        VERIFY_ERROR(scratch.write("round", "new"), "cannot write");
    }

    void ctrlCWaitsUntilAFileHasItsName()
    {
        const Scratch scratch;
        const auto marker = scratch.path("reached");
        QCOMPARE(signalThatEnds([&] {
                     const HeldSignals held;
                     std::raise(SIGINT);
                     std::filesystem::create_directory(marker);
                 }),
                 SIGINT);
        QVERIFY(std::filesystem::exists(marker));
    }

    // A limit on the size of files sends its signal in the very middle of the write.
    void aSignalLeavesNoPartOfAFile()
    {
        const Scratch scratch;
        const auto file = scratch.write("kept", "old");
        QCOMPARE(signalThatEnds([&] {
                     const rlimit small{1000, 1000};
                     setrlimit(RLIMIT_FSIZE, &small);
                     std::signal(SIGXFSZ, [](int) { std::raise(SIGINT); });
                     errorOf([&] { scratch.write("kept", std::string(100'000, 'x')); });
                 }),
                 SIGINT);
        QCOMPARE(readFile(file), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(file.parent_path()), {}), 1);
    }
};

const Registration<WritingTest> writingTest;

} // namespace backstep::test

#include "WritingTest.moc"
