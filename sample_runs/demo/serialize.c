/* Writes records as JSON, checksums the text, and parses it back. */
#include "demo.h"

enum { RECORDS = 1500, FIELDS = 3, NAME_LENGTH = 12 };
struct record {
    char name[NAME_LENGTH];
    uint32_t value[FIELDS];
};
static const char name_key[] = "{\"name\":\"";
static const char *const keys[FIELDS] = {"\",\"id\":", ",\"bytes\":", ",\"time\":"};
static struct record sent[RECORDS], received[RECORDS];
static char document[RECORDS * 100];

NAMED static char *encode_record(char *out, const struct record *record)
{
    out = put_text(put_text(out, name_key), record->name);
    for (int i = 0; i < FIELDS; i++)
        out = put_number(put_text(out, keys[i]), record->value[i]);
    return put_text(out, "}\n");
}

/* Stops at the first difference, which then shows in the decoded record. */
NAMED static const char *expect(const char *in, const char *text)
{
    while (*text && *in == *text)
        in++, text++;
    return in;
}

NAMED static const char *decode_record(const char *in, struct record *record)
{
    memset(record, 0, sizeof *record);
    in = expect(in, name_key);
    for (int i = 0; *in != '"' && i < NAME_LENGTH - 1; i++)
        record->name[i] = *in++;
    for (int i = 0; i < FIELDS; i++)
        in = take_number(expect(in, keys[i]), &record->value[i]);
    return expect(in, "}\n");
}

NAMED static uint32_t crc32(const char *text, const char *end)
{
    static uint32_t table[256];
    if (!table[1])
        for (int byte = 0; byte < 256; byte++) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; bit++)
                table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
        }
    uint32_t crc = ~0u;
    while (text < end)
        crc = crc >> 8 ^ table[(crc ^ *text++) & 255];
    return ~crc;
}

NAMED static void invent_record(struct record *record)
{
    memset(record, 0, sizeof *record);
    for (int i = next_random() % (NAME_LENGTH - 1); i >= 0; i--)
        record->name[i] = 'a' + next_random() % 26;
    for (int i = 0; i < FIELDS; i++) {
        uint32_t value = next_random();
        record->value[i] = value >> value % 24;
    }
}

bool serialize_job(uint32_t *checksum)
{
    char *end = document;
    for (int i = 0; i < RECORDS; i++) {
        invent_record(&sent[i]);
        end = encode_record(end, &sent[i]);
    }
    *checksum = crc32(document, end);
    const char *in = document;
    for (int i = 0; i < RECORDS; i++)
        in = decode_record(in, &received[i]);
    return in == end && memcmp(sent, received, sizeof sent) == 0;
}
