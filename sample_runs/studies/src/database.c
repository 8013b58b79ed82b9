/* Hands statements to the SQLite that the guest's system has. */
#include <jni.h>

int sqlite3_open(const char *name, void **database);
int sqlite3_exec(void *database, const char *sql, int (*row)(void *, int, char **, char **),
                 void *context, char **error);

static int add_row(void *sum, int columns, char **values, char **names)
{
    int value = 0;
    for (const char *digit = values[0]; digit && *digit; digit++)
        value = 10 * value + *digit - '0';
    *(int *)sum += value;
    return 0;
}

JNIEXPORT jint Java_Native_execute(JNIEnv *env, jclass class, jstring statement)
{
    static void *database;
    if (!database && sqlite3_open(":memory:", &database))
        return -1;
    int sum = 0;
    const char *sql = (*env)->GetStringUTFChars(env, statement, 0);
    int failed = sqlite3_exec(database, sql, add_row, &sum, 0);
    (*env)->ReleaseStringUTFChars(env, statement, sql);
    return failed ? -1 : sum;
}
