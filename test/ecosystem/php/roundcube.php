<?php
// A new user of Roundcube, with an identity, contacts, a group, a response and a saved search.
// Prints the keys that Roundcube was given, after it has read each row back by its key.
define('INSTALL_PATH', '/var/lib/roundcube/');
require INSTALL_PATH . 'program/include/clisetup.php';

function check($what, $ok) {
    if (!$ok) {
        fwrite(STDERR, "failed: $what\n");
        exit(1);
    }
}

$name = $argv[1];
$user = rcube_user::create($name, 'localhost');
check('create a user', $user && rcube_user::query($name, 'localhost')->ID == $user->ID);
$rcmail->set_user($user);

$identity = $user->insert_identity(['name' => $name, 'email' => "$name@example.org"]);
check('add an identity', $identity && $user->get_identity($identity)['name'] == $name);

$book = new rcube_contacts($rcmail->get_dbh(), $user->ID);
$contact = $book->insert(['name' => "Friend of $name", 'email' => 'friend@example.org']);
check('add a contact', $contact && $book->get_record($contact, true)['name'] == "Friend of $name");
$group = $book->create_group('Friends')['id'];
check('add it to a group', $book->add_to_group($group, [$contact]) == 1);
check('read its groups', $book->get_record_groups($contact) == [$group => 'Friends']);
$other = $book->insert(['name' => 'Stranger', 'email' => 'stranger@example.org']);
check('delete a contact', $book->delete([$other]) == 1 && $book->count()->count == 1);

$response = $user->insert_response(['name' => 'Thanks', 'data' => 'Thank you.']);
check('add a response', $response && $user->get_response($response)['data'] == 'Thank you.');

$search = $user->insert_search(['type' => 1, 'name' => 'All', 'data' => ['search' => $name]]);
check('save a search', $search && $user->get_search($search)['data'] == ['search' => $name]);

echo json_encode(array_map('intval', [$user->ID, $identity, $contact, $group, $response, $search]));
