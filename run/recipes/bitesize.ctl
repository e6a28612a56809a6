# A histogram of block requests' sizes for each command.
t:bitesize block:block_rq_issue do hist bytes by $comm
