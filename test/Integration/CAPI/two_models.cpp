// Two models in one C++ program: records, and static variables.

#include "mover.h"
#include "ticket.h"

#include "expect.h"

static void testRecords() {
  forsyde_options options = getOptions();
  mover_model *model = nullptr;
  EXPECT(mover_create(&model, &options) == FORSYDE_OK);
  const mover_Body bodies[2] = {{'a', {1, 2}, 0.5}, {'b', {3, 4}, 8}};
  const mover_Body shift = {1, {10, 20}, 2};
  mover_Body moved[2];
  EXPECT(mover_set_shift(model, &shift) == FORSYDE_OK);
  EXPECT(mover_run(model, 2, bodies, moved) == FORSYDE_OK);
  EXPECT(moved[0].class_ == 'b' && moved[0].at[0] == 11 && moved[0].mass == 1);
  EXPECT(moved[1].class_ == 'c' && moved[1].at[1] == 24 && moved[1].mass == 16);
  mover_destroy(model);
}

static int32_t draw(ticket_model *model) {
  const int32_t x = 3;
  int32_t y = 0;
  EXPECT(ticket_run(model, 1, &x, &y) == FORSYDE_OK);
  return y;
}

static void testStatics() {
  forsyde_options options = getOptions();
  ticket_model *first = nullptr;
  ticket_model *second = nullptr;
  EXPECT(ticket_create(&first, &options) == FORSYDE_OK);
  EXPECT(draw(first) == 106);
  EXPECT(draw(first) == 112);
  EXPECT(ticket_create(&second, &options) == FORSYDE_OK);
  EXPECT(draw(second) == 106 && draw(first) == 118);
  EXPECT(ticket_reset(first) == FORSYDE_OK);
  EXPECT(draw(second) == 112 && draw(first) == 106);
  ticket_destroy(first);
  ticket_destroy(second);
}

int main() {
  testRecords();
  testStatics();
}
