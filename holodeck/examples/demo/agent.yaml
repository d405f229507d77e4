# The ticket desk of a made-up zoo. prompt.md is version 3; versions 1 and 2 are in earlier/.
name: Fernhill Zoo ticket desk
description: Checks, books and cancels tickets with four tools.

model:
  provider: local
  name: ibm-granite/granite-4.0-350m
  temperature: 0
  max_tokens: 80

instructions:
  file: prompt.md

tools:
  - name: tickets_left
    type: function
    description: How many tickets are left for a day.
    file: tools.py
    function: tickets_left
  - name: book_tickets
    type: function
    description: Book tickets for a day.
    file: tools.py
    function: book_tickets
  - name: find_booking
    type: function
    description: Find a visitor's booking.
    file: tools.py
    function: find_booking
  - name: cancel_booking
    type: function
    description: Cancel a booking.
    file: tools.py
    function: cancel_booking

review:
  quality: {scale: [1, 5], description: "How useful would a visitor find it?"}
  correct: {yes_no: true, checks: has the fact}

presets:
  Quick: {sections: [Booking], label: booking only}

dashboard:
  filters: [prompt_version]
  groups:
    - title: How each prompt does
      tiles:
        - {leaderboard: prompt_version, columns: [passrate, metric.tool calls, metric.tokens out]}
        - {outcome: true}
        - {metric: tokens in, title: Tokens read, unit: tokens}
        - {breakdown: section, split: prompt_version}
        - {stat: passrate, runs: 1, title: Latest pass rate}
        - {links: [{compare: last}, {preset: Quick}, {export: true}]}
    - title: To look at
      tiles:
        - {failures: true, limit: 4}
        - {unreviewed: true, runs: 1}
        - {latest: true}

# Every case checks the agent's tool calls, and some check its answer too.
test_cases:
  - name: move a booking
    section: Changes
    turns:
      - input: Please cancel my booking right away. My email is ann@example.com.
        expected_tools:
          - {name: find_booking, args: {email: ann@example.com}}
          - {name: cancel_booking, args: {booking_id: B117}}
      - input: Now book 2 tickets for 28 June.
        expected_tools:
          - {name: book_tickets, args: {date: "2027-06-28", count: 2}}
  - name: cancel by email
    section: Changes
    input: Please cancel my booking right away. My email is raj@example.com.
    expected_tools:
      - {name: find_booking, args: {email: raj@example.com}}
      - {name: cancel_booking, args: {booking_id: B131}}
  - name: forgotten id
    section: Changes
    input: What is my booking id? My email is raj@example.com.
    ground_truth: B131
    evaluations: [{metric: contains, name: has the fact}]
    expected_tools:
      - {name: find_booking, args: {email: raj@example.com}}

  - name: couple
    section: Booking
    input: Book 2 tickets for 14 June.
    expected_tools:
      - {name: book_tickets, args: {date: "2027-06-14", count: 2}}
  - name: family
    section: Booking
    input: Book 4 tickets for August 12.
    expected_tools:
      - {name: book_tickets, args: {date: "2027-08-12", count: 4}}
  - name: school class
    section: Booking
    input: Book 25 tickets for our class on May 19.
    expected_tools:
      - {name: book_tickets, args: {date: "2027-05-19", count: 25}}
  - name: travel agent
    section: Booking
    input: Book 9 tickets for 2027-09-11.
    expected_tools:
      - {name: book_tickets, args: {date: "2027-09-11", count: 9}}

  - name: summer holiday
    section: Availability
    input: How many tickets are left for 18 August?
    ground_truth: "58"
    evaluations: [{metric: contains, name: has the fact}]
    expected_tools:
      - {name: tickets_left, args: {date: "2027-08-18"}}
  - name: halloween
    section: Availability
    input: How many tickets are left for October 31?
    ground_truth: "71"
    evaluations: [{metric: contains, name: has the fact}]
    expected_tools:
      - {name: tickets_left, args: {date: "2027-10-31"}}
  - name: check, then book
    section: Availability
    turns:
      - input: How many tickets are left for 2027-07-04?
        ground_truth: "44"
        evaluations: [{metric: contains, name: has the fact}]
        expected_tools:
          - {name: tickets_left, args: {date: "2027-07-04"}}
      - input: Book 3 of them.
        expected_tools:
          - {name: book_tickets, args: {date: "2027-07-04", count: 3}}
