cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(creel ${WANTED} REQUIRED)
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE creel::creel)

if(WITH_AMQP)
  find_package(creel ${WANTED} REQUIRED COMPONENTS amqp)
  add_executable(amqp amqp.c)
  target_link_libraries(amqp PRIVATE creel::amqp)
endif()
